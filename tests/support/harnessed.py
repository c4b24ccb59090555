"""A project with a harness, whose timings are what its tracked files say, with seeded noise."""

import json
import subprocess
import sys
import sysconfig

from uv import find_uv_bin

from tests.support.project import USUAL

PYTHON = [sys.executable, "-S"]

# It logs each run's folder and levels. `SCRIPT` holds factors by run number, for planted bad luck.
_REPORT = """
import json, os, random

def report(levels):
    with open(os.environ["RUN_LOG"], "a+") as log:
        log.seek(0)
        number = len(log.readlines())
        log.write(json.dumps({"folder": os.getcwd(), "levels": levels}) + "\\n")
    rng = random.Random(number)
    luck = json.loads(os.environ.get("SCRIPT", "{}")).get(str(number), {})
    print("goos: linux\\ngoarch: amd64\\ncpu:", os.environ.get("CPU", "Example CPU"))
    for name, level in levels.items():
        if level is None:
            print(f"--- FAIL: Benchmark{name}")
            continue
        level *= luck.get(name, 1) * rng.gauss(1, float(os.environ.get("NOISE", 0.003)))
        for _ in range(int(os.environ.get("REPEATS", 5))):
            print(f"Benchmark{name}\\t1000\\t{level * rng.gauss(1, 0.003):.3f} ns/op")
"""
BENCH = _REPORT + 'report(json.load(open(os.path.join(os.path.dirname(__file__), "levels.json"))))\n'
IMPORTING_BENCH = _REPORT + "from shop.speed import LEVELS\nreport(LEVELS)\n"

# A clock for real harnesses that only `sleep` moves far, so that the machine's load changes no timing.
CLOCK = """
import random

_rng, _seconds = random.Random(0), 0.0

def sleep(seconds):
    global _seconds
    _seconds += seconds * _rng.gauss(1, 0.003)

def now():
    sleep(1e-6)
    return _seconds
"""

# A build backend that needs no network. An editable install is a path file, or with `finder` an import hook.
_BACKEND = """
import os, pathlib, zipfile

SOURCE = pathlib.Path("src").resolve()
FINDER = '''
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, %r)
sys.meta_path.append(Finder)
'''

def wheel(folder, files):
    files["shop-1.dist-info/METADATA"] = "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n"
    files["shop-1.dist-info/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files["shop-1.dist-info/RECORD"] = "".join(f"{name},,\\n" for name in [*files, "shop-1.dist-info/RECORD"])
    with zipfile.ZipFile(os.path.join(folder, "shop-1-py3-none-any.whl"), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return "shop-1-py3-none-any.whl"

def build_wheel(folder, config_settings=None, metadata_directory=None):
    return wheel(folder, {str(file.relative_to(SOURCE)): file.read_bytes() for file in SOURCE.glob("shop/*.*")})

def build_editable(folder, config_settings=None, metadata_directory=None):
    if not os.environ.get("FINDER"):
        return wheel(folder, {"shop.pth": f"{SOURCE}\\n"})
    hook = FINDER % str(SOURCE / "shop/__init__.py")
    return wheel(folder, {"shop.pth": "import shop_finder\\n", "shop_finder.py": hook})
"""
_PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
INSTALL = "pip install --quiet --no-deps --no-index --no-build-isolation --disable-pip-version-check"
UV_INSTALL = (
    f"{find_uv_bin()} pip install --quiet --offline --no-cache --no-index --no-build-isolation --python .venv"
)


def levels(**changed):
    return {"levels.json": json.dumps(USUAL | changed)}


def speed(**changed):
    return {"src/shop/speed.py": f"LEVELS = {USUAL | changed}\n"}


def add_harness(project, files=None):
    project.env["RUN_LOG"] = str(project.folder.parent / "runs.log")
    return project.commit("Add a harness", files or {"bench.py": BENCH, **levels()})


def add_package(project):
    """A src-layout package, and an environment in `.venv` that borrows this one's pip and pytest."""
    files = {"pyproject.toml": _PYPROJECT, "backend.py": _BACKEND, "src/shop/__init__.py": "", **speed()}
    ignored = {".gitignore": ".venv\n__pycache__\n*.so\n"}
    commit = add_harness(project, files | ignored | {"bench.py": IMPORTING_BENCH})
    venv = project.folder / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (site_packages(project) / "tools.pth").write_text(sysconfig.get_path("purelib") + "\n")
    for tool in ("pip", "pytest"):
        script = venv / "bin" / tool
        script.write_text(
            f"#!{venv}/bin/python\nimport runpy\nrunpy.run_module({tool!r}, run_name='__main__')\n"
        )
        script.chmod(0o755)
    return commit


def install(project, how, *, with_pip=False):
    """`how` is "path file", "finder" or "copy". uv takes a fraction of pip's time."""
    installer = f".venv/bin/{INSTALL}" if with_pip else UV_INSTALL
    line = f"{'FINDER=1' * (how == 'finder')} {installer} {'-e' * (how != 'copy')} ."
    subprocess.run(line, shell=True, cwd=project.folder, check=True)


def site_packages(project):
    return next(project.folder.glob(".venv/lib/*/site-packages"))


def runs(project):
    log = project.folder.parent / "runs.log"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def state(project):
    """Everything that a command which works in worktrees must leave as it was."""
    files = {
        path: path.read_bytes()
        for path in project.folder.rglob("*")
        if path.is_file() and not path.is_symlink() and not {".git", "__pycache__"} & set(path.parts)
    }
    return files, project.git("worktree", "list"), project.git("status", "--short", "--branch")


def slowing_line(project, count, culprit, files=levels):
    """HEAD and `count` commits after it. Sort is half as slow again from the one at index `culprit`."""
    line = [project.git("rev-parse", "HEAD")]
    for index in range(1, count + 1):
        line.append(project.commit(f"Change {index}", files(Sort=450) if index == culprit else None))
    return line


def nightly_finding(project, *options):
    """Six commits between two measurements, of which the third slows Sort. Returns them after the first."""
    add_harness(project)
    project.history(10, *options)
    line = slowing_line(project, 6, 3)
    project.measure(*options, Sort=450)
    project.history(1, *options, Sort=450)
    return line
