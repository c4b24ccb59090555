"""The wheel holds everything that the product needs."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from benchgate_cli.main import COMMANDS

ROOT = Path(__file__).parents[2]


def test_demo_runs_from_the_wheel_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    assert (tmp_path / "site/benchgate_runner/drivers/vitest_plugin/reporter.mjs").is_file()
    script = "import benchgate_cli.main as cli; print(cli.__file__); cli.main(['demo', '--keep', 'shop'])"
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "CI": "true", "BENCHGATE_DATA": "mine"}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(tmp_path / "site"))
    assert "FAILURE" in done.stdout
    assert "x slower  import_feed" in done.stdout
    assert re.search(r"%\s+unique_skus\s+catalog.py:12\s+yes", done.stdout)
    assert (tmp_path / "shop" / ".benchgate").is_dir()


def test_every_command_has_help(project):
    for name in COMMANDS:
        assert f" {name} " in project.ok(name, "--help").out.splitlines()[0]


def test_long_help_is_in_sections(project):
    text = project.ok("run", "--help").out
    assert ("\nHarness:\n  --output" in text, "<=" in text) == (True, False)


def test_commands_that_talk_to_a_server_load_no_heavy_library():
    script = (
        "import sys; from benchgate_cli.commands import check, decisions, history, import_history, run, submit;"
        "print(*{'numpy', 'pyarrow', 'scipy', 'llvmlite', 'clickhouse_connect'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_commands_that_may_only_read_files_load_no_grpc():
    script = "import sys; from benchgate_cli.commands import compare, submit; sys.exit('grpc' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
