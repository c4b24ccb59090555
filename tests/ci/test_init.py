"""`benchgate init`."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from benchgate_cli.initializing.files import _yaml_text
from tests.support.actions_runner import ACTION, ROOT
from tests.support.project import USUAL, go_output

WORKFLOW = ".github/workflows/benchmarks.yml"
SOURCE = ("--source", f"acme/benchgate@{'a' * 40}")
GO = {"go.mod": "module shop\n", "parse_test.go": "func BenchmarkParse(b *testing.B) {}\n"}
PROJECTS = {
    "go test -run '^$' -bench . -benchmem -count 5 ./...": GO
    | {"vendor/x/go.mod": "", "Makefile": "bench:\n"},
    "pytest --benchmark-only --benchmark-enable 'my benches/bench_sort.py' tests": {
        "pyproject.toml": "[project]\nname = 'shop'\noptional-dependencies = {tests = [], docs = []}\n",
        "tests/test_parse.py": "def test_parse(benchmark): ...\n",
        "my benches/bench_sort.py": "def test_sort(\n    benchmark,\n): ...\n",
    },
    "pytest --codspeed .": {
        "pyproject.toml": "[dependency-groups]\ndev = ['pytest-codspeed']\n",
        "uv.lock": "",
        "test_parse.py": "@pytest.mark.benchmark\ndef test_parse(): ...\n",
    },
    "asv run --python=same --config asv_bench/asv.conf.json": {
        "setup.py": "",
        "asv_bench/asv.conf.json": "{}",
    },
    "cargo bench --bench parse": {
        "core/Cargo.toml": "",
        "core/benches/parse.rs": "criterion_main!(benches);\n",
    },
    "npx vitest bench --run": {
        "package.json": '{"devDependencies": {"vitest": "4"}}',
        "src/parse.bench.ts": "",
    },
    "npm run bench": {
        "package.json": '{"scripts": {"bench": "node b.js"}}',
        "a/package.json": "{{ template }}",
    },
    "make benchmark": {"Makefile": "benchmark: all\n"},
}


def action_steps(project):
    workflow = yaml.safe_load((project.folder / WORKFLOW).read_text())
    steps = [step for job in workflow["jobs"].values() for step in job["steps"]]
    return [step["with"] for step in steps if "/benchgate@" in step.get("uses", "")]


@pytest.mark.parametrize(("command", "files"), PROJECTS.items(), ids=list(PROJECTS))
def test_each_harness_is_found_and_gets_a_set_up_on_both_forges(project, command, files):
    project.commit(files=files)
    project.ok("init", "--site", *SOURCE)
    record, check, site = action_steps(project)
    assert (record["run"], check["run"], {*record, *site} <= set(ACTION["inputs"])) == (
        command,
        command,
        True,
    )
    assert record.get("working-directory") == ("core" if "cargo" in command else None)
    project.ok("init", "--forge", "gitlab", *SOURCE)
    pipeline = yaml.safe_load((project.folder / ".gitlab-ci.yml").read_text())
    assert shlex.split(pipeline["record-benchmarks"]["script"][-1])[4:] == shlex.split(command)


@given(st.text("aNyo0.:# -'\"\\\n\té[&*", min_size=1, max_size=6))
def test_any_text_stays_text(text):
    assert yaml.safe_load(f"- key: {_yaml_text(text)}\n") == [{"key": text}]


def test_nothing_is_overwritten_unasked(project, tmp_path):
    project.git("branch", "--move", "trunk")
    project.commit(files=GO | {".gitlab-ci.yml": "test: {script: go test}\n"})
    assert "go test -run" in project.ok("init", "--dry-run").out
    assert project.git("status", "--short") == ""
    assert "status check `benchgate`" in project.ok("init").out
    assert yaml.safe_load((project.folder / WORKFLOW).read_text())[True]["push"] == {"branches": ["trunk"]}
    assert "as they should be" in project.ok("init").out
    assert "--force" in project.benchgate("init", "--", "./bench", "a b").err
    project.ok("init", "--force", "--", "./bench", "a b")
    assert action_steps(project)[0]["run"] == "./bench 'a b'"
    project.ok("init", "--dry-run", "--forge", "gitlab", "--", "./bench # it's ours")
    assert "${{" in project.benchgate("init", "--force", "--", "echo ${{ secrets.X }}").err

    project.git("branch", "gh-pages")
    assert "would replace the site" in project.benchgate("init", "--force", "--site").err

    steps = project.ok("init", "--force", "--forge", "gitlab").out
    assert ("under `include`" in steps, "merge request pipelines" in steps, project.git("diff")) == (
        True,
        True,
        "",
    )
    (project.folder / WORKFLOW).unlink()
    (project.folder / WORKFLOW).symlink_to(tmp_path / "elsewhere")
    assert (project.benchgate("init", "--force").code, (tmp_path / "elsewhere").exists()) == (2, False)


def test_what_cannot_be_told_is_asked_for(project):
    project.commit()
    assert "init -- CMD" in project.benchgate("init").err
    project.commit(files={"benchgate.toml": "release_branches = ['v/1.*']\n[[suite]]\ncommand = './bench'\n"})
    assert "      - v/1.**\n" in project.ok("init").out
    assert r"=~ /^v\\/1\\..*$/" in project.ok("init", "--forge", "gitlab", "--dry-run").out
    assert action_steps(project)[1] == {"measure": True}
    project.git("remote", "set-url", "origin", "https://code.example.com/shop.git")
    assert "--forge" in project.benchgate("init").err


def test_a_default_branch_that_was_renamed_since_the_clone_gets_its_new_name(project):
    project.git("update-ref", "refs/remotes/origin/main", project.commit())
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/master")
    assert "      - main\n" in project.ok("init", "--dry-run", "--", "./bench").out


def test_the_archive_is_seeded_by_an_import_and_a_backfill_and_by_no_other_local_run(
    embedded_project, tmp_path
):
    project, remote = embedded_project, tmp_path / "remote.git"
    project.git("init", "--bare", remote)
    project.git("config", f"url.{remote}.insteadOf", f"https://{project.repository}.git")
    old = project.commit()
    project.commit(files={"Makefile": "bench:\n\t@cat output\n", "output": go_output(USUAL)})
    project.measure(Private=1)
    (tmp_path / "old.csv").write_text(f"commit,name,value,unit\n{old},Imported,1,s\n")
    project.ok("init", "--import", tmp_path / "old.csv", "--backfill", "HEAD")
    exported = project.ok("export", "--archive", "git", "--data", tmp_path / "data").out
    assert [name in exported for name in ("Imported", "BenchmarkParse", "Private")] == [True, True, False]


@pytest.mark.outside
@pytest.mark.parametrize("files", PROJECTS.values(), ids=list(PROJECTS))
def test_actionlint_and_zizmor_pass(project, files):
    project.commit(files=files)
    project.ok("init", "--site", *SOURCE)
    # actionlint reads an action only where a workflow uses a local copy of it.
    (project.folder / "action").symlink_to(ROOT)
    for workflow in (project.folder / ".github/workflows").glob("*"):
        local = workflow.read_text().replace(SOURCE[1], "./action")
        workflow.with_stem(f"local-{workflow.stem}").write_text(local)
    tools, zizmor = ROOT / ".tools/bin", Path(sys.executable).with_name("zizmor")
    written = list((project.folder / ".github/workflows").glob("bench*"))
    for command in (
        [tools / "actionlint"],
        ["shellcheck", *ROOT.glob("packaging/**/*.sh")],
        [zizmor, "--offline", ROOT / "action.yml", *written],
    ):
        done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_python_gets_the_requirements_that_are_nearest_to_the_benchmarks(project):
    files = dict.fromkeys(["requirements.txt", "requirements/dev.txt", "requirements/test.txt"], "")
    project.commit(files=files | {"test_parse.py": "def test_parse(benchmark): ...\n"})
    shown = project.ok("init", "--dry-run").out
    assert "run: pip install pytest-benchmark -r requirements.txt -r requirements/test.txt\n" in shown
    assert "no Python package" in project.ok("init").out


def test_a_project_inside_another_runs_its_own_benchmarks(project):
    own = {"pyproject.toml": "", "bench_a.py": "def test_a(benchmark): ...\n"}
    project.commit(files=own | {f"plugin/{name}": text for name, text in own.items()})
    shown = project.ok("init", "--dry-run").out
    assert ("enable bench_a.py\n" in shown, "enable bench_a.py, in plugin\n" in shown) == (True, True)
