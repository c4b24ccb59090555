"""A worktree measures its own code or is refused, and leaves the checkout and its environment alone."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import harnessed
from tests.support.harnessed import (
    BENCH,
    INSTALL,
    PYTHON,
    UV_INSTALL,
    add_harness,
    add_package,
    levels,
    runs,
    speed,
    state,
)
from tests.support.project import BENCHGATE, Project

IN_VENV = ("--", ".venv/bin/python", "bench.py")


def one_round(project, *arguments):
    return project.benchgate("run", "--paired", "--max-runs", 1, "--no-check", *arguments)


def assert_sees_both_sides(project, *arguments, checkout=None):
    before = state(checkout or project)
    outcome = one_round(project, *arguments)
    assert outcome.code == 0, outcome.err
    assert [each["levels"]["Sort"] for each in runs(checkout or project)] == [300, 4500]
    assert state(checkout or project) == before


def assert_refused(project, reason, *arguments):
    before = state(project)
    outcome = one_round(project, *arguments)
    assert (outcome.code, reason in outcome.err) == (2, True), outcome.err
    assert state(project) == before
    assert project.check().problems == ["no_results"]


@pytest.fixture
def package(project):
    add_package(project)
    project.commit(files=speed(Sort=4500))
    return project


@pytest.fixture
def scripted(project):
    add_harness(project)
    project.commit(files=levels(Sort=4500))
    return project


@pytest.mark.parametrize("how", ["path file", "finder", "copy"])
def test_an_installed_package_is_imported_from_the_worktree(package, how):
    harnessed.install(package, how)
    assert_sees_both_sides(package, *IN_VENV)


@pytest.mark.parametrize("links", ["folder", "files"])
def test_a_package_that_links_into_the_checkout_is_imported_from_the_worktree(package, tmp_path, links):
    source, linked = package.folder / "src/shop", tmp_path / "linked/shop"
    linked.parent.mkdir()
    if links == "folder":
        linked.symlink_to(source)
    else:
        shutil.copytree(source, linked, copy_function=os.symlink)
    package.env["PYTHONPATH"] = str(linked.parent)
    assert_sees_both_sides(package, *IN_VENV)


def test_an_installed_copy_of_older_code_does_not_stand_in_for_the_head(project):
    add_package(project)
    harnessed.install(project, "copy")
    project.commit(files=speed(Sort=4500))
    assert_sees_both_sides(project, *IN_VENV)


def test_a_build_that_installs_does_not_repoint_the_users_environment(package):
    harnessed.install(package, "path file", with_pip=True)  # so that it is as a reinstall leaves it
    package.env["PATH"] = f"{package.folder}/.venv/bin:{os.environ['PATH']}"
    assert_sees_both_sides(package, "--build", f"{INSTALL} -e .", "--", "python", "bench.py")


def test_a_wheel_of_the_head_under_another_name_does_not_stand_in_for_the_base(project):
    add_package(project)
    backend = (project.folder / "backend.py").read_text()
    project.commit(
        files={"backend.py": backend.replace("shop-1", "acme-1").replace("Name: shop", "Name: acme")}
    )
    project.commit(files=speed(Sort=4500))
    build = "python -c 'import backend; backend.build_wheel(\"..\")'"
    subprocess.run(f".venv/bin/{build} && {UV_INSTALL} ../*.whl", shell=True, cwd=project.folder, check=True)
    assert_sees_both_sides(project, *IN_VENV)


def test_an_isolated_build_does_not_see_the_users_packages(project):
    add_package(project)
    (harnessed.site_packages(project) / "old_tool.py").touch()
    backend = (project.folder / "backend.py").read_text()
    project.commit(
        files={"backend.py": f"{backend}\nimport importlib.util as u\nassert not u.find_spec('old_tool')"}
    )
    project.commit(files=speed(Sort=4500))
    outcome = one_round(project, "--build", ".venv/bin/pip install --no-deps --no-index -e .", *IN_VENV)
    assert outcome.code == 0, outcome.err
    assert [each["levels"]["Sort"] for each in runs(project)] == [300, 4500]


@pytest.mark.parametrize("program", [shutil.which("true"), "bench.py"], ids=["compiled", "script"])
def test_a_build_that_copies_a_program_into_the_environment_leaves_the_users_alone(package, program):
    harnessed.install(package, "path file")
    shutil.copy(package.folder / program, package.folder / ".venv/bin/tool")
    shutil.copy(shutil.which("true"), package.folder / ".venv/bin/other")
    build = ".venv/bin/other && { [ -d .git ] || cp src/shop/speed.py .venv/bin/tool; }"
    assert_sees_both_sides(package, "--build", build, *IN_VENV)


def test_the_environment_that_uv_is_told_to_use_gets_a_layer(package, tmp_path):
    (package.folder / ".venv").rename(tmp_path / "env")
    package.env |= {"UV_PROJECT_ENVIRONMENT": str(tmp_path / "env"), "UV_CACHE_DIR": str(tmp_path / "cache")}
    line = '"$0" pip install --offline --python "$UV_PROJECT_ENVIRONMENT" -e . && "$1" bench.py'
    uv = Path(sys.executable).with_name("uv")
    package.env["PYTHONPATH"] = str(package.folder / "src")
    package.ok("backfill", "HEAD~", "HEAD~", "--", "sh", "-c", line, uv, sys.executable)
    assert not list(tmp_path.glob("env/lib/*/site-packages/shop*"))


def test_a_script_that_names_the_users_pip_in_full_does_not_either(package):
    (package.folder.parent / "build.sh").write_text(f"{package.folder}/.venv/bin/{INSTALL} -e .")
    harnessed.install(package, "path file", with_pip=True)
    assert_sees_both_sides(package, "--build", f"sh {package.folder.parent}/build.sh", *IN_VENV)


def test_an_installer_that_gets_past_the_layer_is_refused(package):
    (package.folder.parent / "build.sh").write_text(f"{package.folder}/.venv/bin/python -I -m {INSTALL} -e .")
    harnessed.install(package, "path file", with_pip=True)
    assert_refused(package, "would share", "--build", f"sh {package.folder.parent}/build.sh", *IN_VENV)


def test_an_untracked_tool_works_from_a_script_that_sets_its_own_pythonpath(project):
    add_package(project)
    project.commit(files={"test_bench.py": "import runpy\ndef test_it():\n    runpy.run_path('bench.py')\n"})
    project.commit(files=speed(Sort=4500))
    harnessed.install(project, "finder")
    line = "PYTHONPATH=. .venv/bin/pytest -qs -p no:cacheprovider test_bench.py"
    assert_sees_both_sides(project, "--", "sh", "-c", line)


def test_pythonpath_and_arguments_that_point_into_the_checkout_are_moved(package):
    package.env["PYTHONPATH"] = str(package.folder / "src")
    assert_sees_both_sides(package, "--", *PYTHON, package.folder / "bench.py")


def test_a_module_that_only_the_head_has_is_not_lent_to_the_base(project):
    add_package(project)
    project.commit(files={"src/shop/speed.py": "from extra import LEVELS\n"})
    project.commit(files={"src/extra.py": speed(Sort=4500)["src/shop/speed.py"]})
    harnessed.install(project, "path file")
    assert_refused(project, "No module named 'extra'", *IN_VENV)


@pytest.mark.parametrize("how", ["path file", "copy"])
def test_a_package_with_compiled_parts_needs_a_build(package, how):
    (package.folder / "src/shop/fast.so").write_bytes(b"\0")
    harnessed.install(package, how)
    assert_refused(package, "--build", *IN_VENV)


def test_a_script_outside_that_runs_the_checkouts_harness_is_refused(scripted):
    (scripted.folder.parent / "go.sh").write_text(f"{sys.executable} {scripted.folder}/bench.py")
    assert_refused(scripted, "not the worktree's own code", "--", "sh", "../go.sh")


def test_a_script_with_a_fixed_path_to_the_checkouts_program_is_refused(scripted):
    line = f"{scripted.folder}/out/bench BenchmarkSort 1000 4500 ns/op"
    scripted.commit(files={".gitignore": "out\n", "bench.sh": line})
    scripted.commit()
    build = f"mkdir -p out && cp {shutil.which('echo')} out/bench"
    subprocess.run(build, shell=True, cwd=scripted.folder, check=True)
    assert_refused(
        scripted, "out/bench, which belongs to the checkout", "--build", build, "--", "sh", "bench.sh"
    )


@pytest.mark.parametrize("line", ["../link", "$PROGRAM", "$HOME/link", "PATH"])
def test_a_link_to_the_checkouts_program_is_refused(scripted, tmp_path, line):
    shutil.copy(shutil.which("true"), scripted.folder / "built")
    (tmp_path / "link").symlink_to(scripted.folder / "built")
    scripted.env |= {"HOME": str(tmp_path), "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    if line == "$PROGRAM":
        scripted.env["PROGRAM"] = str(tmp_path / "link")
    command = {"../link": [line], "PATH": ["link"]}.get(line, ["sh", "-c", line])
    assert_refused(scripted, "built, which belongs to the checkout", "--", *command)


def test_a_script_that_changes_into_the_checkout_is_refused(scripted):
    (scripted.folder.parent / "go.sh").write_text(f'cd "{scripted.folder}" && echo BenchmarkSort 1 5 ns/op')
    assert_refused(scripted, "which is in the checkout", "--", "sh", "../go.sh")


def test_a_script_may_name_the_checkouts_data_and_installed_tools(scripted):
    folder = scripted.folder
    for name in ("tool", "node_modules/tool", "env/bin/tool"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(shutil.which("true"), folder / name)
    (folder / "env/conda-meta").mkdir()
    (folder / "input.bin").write_bytes(b"\0")
    tools = f"{folder}/node_modules/tool {folder}/input.bin {'x' * 300} && {folder}/env/bin/tool"
    (folder.parent / "go.sh").write_text(f"# was: {folder}/tool\n{tools} && {sys.executable} bench.py")
    assert_sees_both_sides(scripted, "--", "sh", "../go.sh")


@pytest.mark.parametrize("spell", [str, lambda path: f"../../{path.name}"], ids=["absolute", "relative"])
def test_links_in_node_modules_lead_to_the_worktrees_packages_and_to_outside_ones(project, spell):
    project.commit(files={".gitignore": "node_modules\n.benchgate\n", "shop/time": "300"})
    project.switch("change", "main")
    project.commit(files={"shop/time": "4500"})
    (project.folder.parent / "heading").write_text("name,value,unit\nSort,")
    (scope := project.folder / "node_modules/@own").mkdir(parents=True)
    (scope / "shop").symlink_to(spell(project.folder / "shop"))
    (scope / "heading").symlink_to("../../../heading")
    line = "cat node_modules/@own/heading node_modules/@own/shop/time && echo ,s"
    assert one_round(project, "--", "sh", "-c", line).code == 0
    assert [(row["baseline"], row["value"]) for row in project.check()["rows"]] == [(300, 4500)]


def test_a_script_that_the_user_edits_while_the_base_builds_is_left_alone(scripted, tmp_path):
    script = tmp_path / "go.sh"
    script.write_text(f"{sys.executable} bench.py\n")
    # Only a worktree's .git is a file, so the edit comes during the base's build.
    edit = f"[ -d .git ] || {{ echo '# my edit' >> {script}; touch -t 200101010000 {script}; }}"
    assert_refused(scripted, "if the edit was yours", "--build", edit, "--", "sh", script)
    assert (script.read_text().endswith("# my edit\n"), script.stat().st_mtime < 1e9) == (True, True)


def test_the_times_of_the_checkouts_files_are_left_alone(scripted):
    program = scripted.folder / "built"
    shutil.copy(shutil.which("true"), program)
    before = program.stat()
    assert one_round(scripted, "--", *PYTHON, "bench.py").code == 0
    assert (program.stat().st_atime_ns, program.stat().st_ctime_ns) == (
        before.st_atime_ns,
        before.st_ctime_ns,
    )


def test_a_benchmark_that_is_named_after_its_path_is_the_same_on_both_sides(scripted):
    scripted.commit(files={"name.sh": 'printf "name,value,unit\\n$1,5,s\\n$PWD/x,5,s\\n$2,5,s"'})
    scripted.commit()
    scripted.env["PWD"] = str(scripted.folder)
    assert one_round(scripted, "--", "sh", "name.sh", scripted.folder / "bench", "../bench").code == 0
    coverage = scripted.check()["coverage"]
    assert (coverage["total"], coverage["missing_baseline"], coverage["vanished"]) == (3, 0, 0)


def test_a_build_to_one_place_outside_is_refused(scripted, tmp_path):
    build = f"cp levels.json bench.py {tmp_path}"
    line = ("--", *PYTHON, tmp_path / "bench.py", tmp_path / "levels.json")
    assert_refused(scripted, "would share", "--build", build, *line)
    assert "4500" in (tmp_path / "levels.json").read_text()


def test_a_build_beside_the_checkout_goes_beside_the_worktree(scripted):
    build = "mkdir -p ../build && cp levels.json bench.py ../build"
    assert_sees_both_sides(scripted, "--build", build, "--", *PYTHON, "../build/bench.py")


def test_a_build_through_a_tracked_link_to_one_place_is_refused(project, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (project.folder / "out").symlink_to(tmp_path / "elsewhere")
    project.git("add", "out")
    add_harness(project)
    project.commit(files=levels(Sort=4500))
    line = ("--build", "cp levels.json bench.py out", "--", *PYTHON, "out/bench.py")
    assert_refused(project, "would share", *line)


def test_a_path_that_leaves_the_checkout_again_is_not_moved(scripted):
    tools = scripted.folder.parent / "tools"
    tools.mkdir()
    (tools / "own-python").symlink_to(sys.executable)
    scripted.env["PATH"] = f"{scripted.folder}/../tools:{os.environ['PATH']}"
    assert_sees_both_sides(scripted, "--", "own-python", "-S", "bench.py")


def test_a_shared_cargo_target_folder_is_not_shared(scripted, tmp_path):
    (tmp_path / "target").mkdir()
    scripted.env["CARGO_TARGET_DIR"] = str(tmp_path / "target")
    build = 'mkdir -p "$CARGO_TARGET_DIR" && cp levels.json bench.py "$CARGO_TARGET_DIR"'
    assert_sees_both_sides(scripted, "--build", build, "--", *PYTHON, tmp_path / "target/bench.py")


def test_a_program_built_in_the_checkout_is_not_lent_to_the_base(scripted):
    scripted.commit(files={".gitignore": "built.py\n"})
    (scripted.folder / "built.py").write_text(BENCH)
    assert_refused(scripted, "cannot measure the base", "--", *PYTHON, "built.py")


def test_a_new_script_is_taken_along_and_other_files_when_carried(project):
    add_harness(project, levels())
    project.commit(files=levels(Sort=4500))
    (project.folder / "bench.py").write_text("open('data/input.txt')\n" + BENCH)
    (project.folder / "data").mkdir()
    (project.folder / "data/input.txt").write_text("input")
    assert_sees_both_sides(project, "--carry", "data", "--", *PYTHON, "bench.py")


def test_a_command_in_a_subfolder_runs_in_that_subfolder(scripted):
    (scripted.folder / "sub").mkdir()
    inside = Project(scripted.folder / "sub", scripted.server, scripted.repository, scripted.env)
    assert_sees_both_sides(inside, "--", *PYTHON, "../bench.py", checkout=scripted)


def test_a_submodule_is_at_the_commit_that_the_base_pins(project, tmp_path):
    library = Project.create(tmp_path / "library", project.server)
    library.commit(files={"bench.py": BENCH, **levels()})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", library.folder, "library")
    add_harness(project, {"README": ""})
    vendored = Project(project.folder / "library", project.server, "")
    vendored.commit(files=levels(Sort=4500))
    project.git("commit", "--all", "--message", "Move the library on")
    assert_sees_both_sides(project, "--", *PYTHON, "library/bench.py")
    assert len(vendored.git("worktree", "list").splitlines()) == 1


def test_the_worktree_of_a_killed_command_is_removed_by_the_next(scripted):
    before = state(scripted)
    killing = [*BENCHGATE, "run", "--paired", "--server", scripted.server, "--", "sh", "-c", "kill -9 $PPID"]
    subprocess.run(killing, cwd=scripted.folder, env=os.environ | {"TMPDIR": str(scripted.folder.parent)})
    assert state(scripted) != before
    assert one_round(scripted, "--", *PYTHON, "bench.py").code == 0
    assert state(scripted) == before
