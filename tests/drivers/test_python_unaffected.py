import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchgate_runner.drivers.python_effects import acts_on_import
from tests.support.driven import driver_for

PYTEST = [sys.executable, "-m", "pytest", "-p", "benchmark"]
PLAIN = "def test_plain(benchmark): benchmark(int)\n"


def driver_in_repository(tmp_path, files, command=PYTEST, **variables):
    files = {"pytest.ini": "", "README.md": "", "docs/guide.md": "", ".gitignore": "built.py", **files}
    variables |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": ""}
    driver = driver_for(tmp_path, command, files, **variables)
    for arguments in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *arguments], cwd=driver.site.folder, check=True)
    return driver


def unaffected(driver, *changed):
    names = driver.unaffected([driver.site.folder / each for each in changed], pytest.fail)
    return [name.rpartition("_")[2] for name in names]


def test_a_module_counts_for_all_that_import_it_though_it_is_loaded_or_compiled(tmp_path):
    lazy = "def test_{}(benchmark): benchmark(__import__, 'cart')\n"
    files = {
        "cart.py": "",
        "test_a.py": f"import cart\n{PLAIN.replace('plain', 'eager')}",
        "test_b.py": PLAIN + lazy.format("first") + lazy.format("second"),
    }
    driver = driver_in_repository(tmp_path, files)
    assert unaffected(driver, "README.md", "docs/guide.md", "docs/gone.md") == [
        "eager",
        "plain",
        "first",
        "second",
    ]
    assert list(driver.site.folder.glob("__pycache__/cart.*"))
    assert unaffected(driver, "cart.py") == ["plain"]


def test_every_way_of_looking_at_a_file_counts(tmp_path):
    source = f"""
import ctypes, os, pathlib
{PLAIN}
def test_compiled(benchmark): benchmark(ctypes.CDLL(None).open, b"data/prices.csv", 0)
def test_spacer(benchmark): benchmark(int)
def test_absent(benchmark): benchmark(pathlib.Path("data/gone.csv").exists)
def test_child(benchmark): benchmark(os.system, "true")
def test_broken(benchmark): benchmark(int, "x")
def test_elsewhere(benchmark): benchmark(os.listdir, "docs")
def test_lists(benchmark): benchmark(os.listdir, "data")
"""
    driver = driver_in_repository(tmp_path, {"test_it.py": source, "data/prices.csv": ""})
    assert unaffected(driver, "data/prices.csv", "data/gone.csv") == ["plain", "spacer", "elsewhere"]


def test_settings_and_deleted_modules_affect_all(tmp_path):
    driver = driver_in_repository(tmp_path, {"test_it.py": PLAIN})
    assert unaffected(driver, "pytest.ini") == unaffected(driver, "conftest.py") == []


def test_what_a_build_made_may_come_from_any_file_but_the_docs(tmp_path):
    files = {"test_it.py": f"import built\n{PLAIN}", "built.py": "", "shop/page.md": ""}
    driver = driver_in_repository(tmp_path, files)
    assert (unaffected(driver, "shop/page.md"), unaffected(driver, "README.md")) == ([], ["plain"])


def test_asv_follows_imports_and_its_cached_set_up(tmp_path):
    cached = "class Cached:\n    def setup_cache(self): from . import prices\n    def time_cached(self): pass"
    files = {
        "asv.conf.json": '{"version": 1, "repo": ".", "environment_type": "existing"}',
        "benchmarks/__init__.py": "",
        "benchmarks/a.py": "def time_plain(): pass\ndef track_figure(): return 1",
        "benchmarks/b.py": cached,
        "benchmarks/prices.py": "",
    }
    (tmp_path / ".asv-machine.json").write_text(json.dumps({"version": 1, "box": {"machine": "box"}}))
    command = [str(Path(sys.executable).with_name("asv")), "run", "--python=same"]
    driver = driver_in_repository(tmp_path, files, command, HOME=str(tmp_path))
    assert unaffected(driver, "README.md") == ["plain", "figure", "cached"]
    assert unaffected(driver, "benchmarks/prices.py") == ["plain", "figure"]
    assert unaffected(driver, "asv.conf.json") == []


@pytest.mark.parametrize(
    ("source", "acts"),
    [
        ("import core\ncore.HOOKS.append(print)", True),
        ("import core\ntry:\n    core.level = 5\nfinally:\n    pass", True),
        ("@core.register\ndef hook(): pass", True),
        ("def broken(", True),
        ("'Docs.'\nSIZE = len(NAMES[0])\n@functools.lru_cache(9)\ndef price(): core.level = 5", False),
        ("class Cart:\n    @property\n    def total(self): pass\nif __name__ == '__main__': main()", False),
    ],
)
def test_a_module_that_changes_others_when_it_is_imported_is_known(source, acts):
    assert acts_on_import(source) == acts
