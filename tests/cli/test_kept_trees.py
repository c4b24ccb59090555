"""The base's build is kept for the next run, and only ever stands in for the same build."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate_runner.harness import Harness
from benchgate_runner.trees.tree import commit_tree, kept_tree
from tests.support.harnessed import INSTALL, PYTHON, add_harness, add_package, levels, runs, speed, state

# `made` is another text each time that make finds it out of date.
MAKEFILE = "made: source\n\tmktemp -u XXXXXXXXXX > made\n"


@pytest.fixture
def base(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.commit(files={"Makefile": MAKEFILE, "source": "one"})
    return project


def opened(project, build="make", **options):
    harness = Harness(["true"], build_command=build, **options)
    return kept_tree(Git(project.folder), project.git("rev-parse", "HEAD"), harness)


def made(project, build="make", **options):
    with opened(project, build, **options) as tree:
        assert not tree.build_failure
        return (tree.root / "made").read_text()


def shelves():
    return list(Path(os.environ["XDG_CACHE_HOME"]).glob("benchgate/trees/*/"))


def test_a_build_is_kept_and_git_does_not_list_it(base):
    before, first = state(base), made(base)
    assert state(base) == before
    base.git("worktree", "prune")
    base.as_github_job()
    with pytest.MonkeyPatch.context() as patch:
        for name, text in base.env.items():
            patch.setenv(name, text)
        assert made(base) == first
    with opened(base) as tree:
        assert Git(tree.root).resolve("HEAD") == base.git("rev-parse", "HEAD")
        assert Git(tree.root).run("diff-index", "--quiet", "HEAD").returncode == 0
    assert state(base) == before


def test_another_commit_command_or_variable_builds_afresh(base, monkeypatch):
    builds = [made(base), made(base, "make -s")]
    monkeypatch.setenv("CFLAGS", "-O3")
    builds.append(made(base))
    base.commit()
    assert len({*builds, made(base)}) == 4


@pytest.mark.parametrize("named_by", ["PATH", "CC", "build"])
def test_another_compiler_builds_afresh(base, monkeypatch, tmp_path, named_by):
    compiler = tmp_path / "cc"
    shutil.copy(shutil.which("true"), compiler)
    if named_by != "build":
        monkeypatch.setenv(named_by, f"{tmp_path}:{os.defpath}" if named_by == "PATH" else str(compiler))
    build = f"make CC={compiler}" if named_by == "build" else "make"
    first = made(base, build)
    assert made(base, build) == first
    shutil.copy(shutil.which("sh"), compiler)
    assert made(base, build) != first


def test_changed_or_removed_carried_files_build_afresh(base):
    Path("data").mkdir()
    for name in ("a", "b"):
        Path("data", name).write_text("1")
    carried = {"carried_paths": [Path("data")]}
    builds = [made(base, **carried), made(base, **carried)]
    Path("data/a").write_text("2")
    builds.append(made(base, **carried))
    Path("data/b").unlink()
    builds.append(made(base, **carried))
    assert (builds[0], len(set(builds))) == (builds[1], 3)


def test_a_tree_whose_sources_were_changed_is_not_used_again(base):
    with opened(base) as tree:
        (tree.root / "source").write_text("two")
    with commit_tree(Git(base.folder), "HEAD", Harness(["true"]), {Path("source"): Path("Makefile")}):
        pass
    with opened(base) as tree:
        assert (tree.root / "source").read_text() == "one"


def test_a_failed_or_interrupted_build_is_not_kept(base):
    with opened(base, "make && false") as tree:
        assert tree.build_failure
    made(base)
    with pytest.raises(KeyboardInterrupt), opened(base):
        raise KeyboardInterrupt
    assert shelves() == []


def test_the_build_of_a_killed_command_is_not_trusted(base):
    base.commit(files={"Makefile": MAKEFILE + "\ttest -e $(HALT) && echo half > made && kill -9 $(WHO); :\n"})
    halt, before = base.folder.parent / "halt", state(base)
    halt.mkdir()
    build = f"make HALT={halt} WHO=$PPID"
    script = (
        "from tests.cli.test_kept_trees import *\nos.chdir(os.sys.argv[1])\n"
        f"with kept_tree(Git(Path.cwd()), os.sys.argv[2], Harness(['true'], build_command={build!r})): pass"
    )
    command = [PYTHON[0], "-c", script, base.folder, base.git("rev-parse", "HEAD")]
    assert subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == -9
    halt.rmdir()
    assert made(base, build) != "half\n"
    assert (len(shelves()), state(base)) == (1, before)


def test_a_build_that_cannot_run_twice_starts_afresh(base):
    assert made(base, "mkdir build && make") != made(base, "mkdir build && make")


def test_a_tree_in_use_is_neither_shared_nor_removed(base, monkeypatch):
    monkeypatch.setenv("BENCHGATE_KEPT_TREES", "1")
    first = made(base)
    with opened(base) as tree:
        assert made(base) != first
        made(base, "make -s")
        assert (tree.root / "made").read_text() == first


def test_the_least_recently_used_goes(base, monkeypatch):
    monkeypatch.setenv("BENCHGATE_KEPT_TREES", "2")
    first, second = made(base), made(base, "make -s")
    made(base)
    made(base, "make -k")
    assert len(shelves()) == 2
    assert made(base) == first
    assert made(base, "make -s") != second


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("BENCHGATE_KEPT_TREES", "0"),
        ("XDG_CACHE_HOME", "{}/cache"),
        ("XDG_CACHE_HOME", "{} and a space"),
        ("XDG_CACHE_HOME", "{}/../file/cache"),
    ],
)
def test_without_a_fit_cache_folder_nothing_is_kept(base, monkeypatch, name, text):
    (base.folder.parent / "file").touch()
    monkeypatch.setenv(name, text.format(base.folder))
    before = state(base)
    assert made(base) != made(base)
    assert state(base) == before


def test_a_count_that_is_no_number_is_refused(base, monkeypatch):
    monkeypatch.setenv("BENCHGATE_KEPT_TREES", "many")
    with pytest.raises(InvalidInput, match="BENCHGATE_KEPT_TREES is 'many'"):
        made(base)


def assert_twice_in_one_tree(project, *arguments):
    for _ in range(2):
        project.ok("run", "--paired", "--max-runs", 1, "--no-check", *arguments)
    assert [each["levels"]["Sort"] for each in runs(project)] == [300, 4500] * 2
    assert runs(project)[0]["folder"] == runs(project)[2]["folder"]


def test_a_kept_build_beside_the_worktree_is_still_the_bases(project):
    add_harness(project)
    project.commit(files=levels(Sort=4500))
    build = "mkdir -p ../out && cp bench.py levels.json ../out"
    assert_twice_in_one_tree(project, "--build", build, "--", *PYTHON, "../out/bench.py")


def test_a_kept_install_is_still_the_bases(project):
    add_package(project)
    project.commit(files=speed(Sort=4500))
    assert_twice_in_one_tree(
        project, "--build", f".venv/bin/{INSTALL} .", "--", ".venv/bin/python", "bench.py"
    )
