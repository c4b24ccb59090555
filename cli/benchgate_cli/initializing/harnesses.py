"""Finds a repository's benchmarks, and what a CI job needs to run them."""

import json
import re
import shlex
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from benchgate.client.git import Git

_OTHERS_CODE = re.compile(r"(^|/)(vendor|third_party|node_modules|testdata|fixtures|examples)/")
# Into the job's own Python, so that any command finds the packages.
_UV_SYNC = (
    "UV_PROJECT_ENVIRONMENT=$(python -c 'import sys; print(sys.prefix)') "
    "uv sync --frozen --inexact --python=python"
)
_FOR_TESTS = re.compile(r"tests?|testing|dev|bench(marks?)?")


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to run one suite, in `folder`. The commands are lines of shell."""

    harness: str
    language: str  # python, go, rust, node, or nothing
    command: str
    preparation: tuple[str, ...] = ()
    folder: str = "."


class Tree:
    """A repository's tracked files, less other projects' code."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._files = dict.fromkeys(each for each in git.files() if not _OTHERS_CODE.search(each))
        # Each project of a large repository asks for the same.
        self.named, self.matching = cache(self._named), cache(self._matching)

    def has(self, path: PurePosixPath | str) -> bool:
        return str(path) in self._files

    def text(self, path: PurePosixPath | str) -> str:
        file = Path(self.git.root, path)
        return file.read_text(errors="replace") if file.is_file() else ""

    def _named(self, pattern: str) -> list[PurePosixPath]:
        """Returns the files whose paths hold the pattern."""
        return list(map(PurePosixPath, filter(re.compile(pattern).search, self._files)))

    def _matching(self, pattern: str, *globs: str) -> list[PurePosixPath]:
        """Returns the files with a line that matches."""
        found = self.git.text("grep", "-lzE", pattern, "--", *globs).split("\0")
        return [PurePosixPath(each) for each in found if each and not _OTHERS_CODE.search(each)]

    def project_of(self, path: PurePosixPath, *manifests: str) -> PurePosixPath:
        """Returns the nearest folder above a file that has one of the manifests, or else the root."""
        folders = (each for each in path.parents if any(self.has(each / name) for name in manifests))
        return next(folders, PurePosixPath())


def find_recipes(tree: Tree) -> list[Recipe]:
    finders: list[Callable[[Tree], Iterator[Recipe]]] = [_asv, _pytest, _go, _cargo, _node, _make]
    return list(dict.fromkeys(recipe for find in finders for recipe in find(tree)))


def recipe_for(command: str, tree: Tree, found: list[Recipe]) -> Recipe:
    """Returns the recipe of a command that the user gave, with the tools of the root's project."""
    program = command.split()[0]
    near = [each for each in found if each.folder == "." and each.language]
    known = next((each for each in near if each.command.split()[0] == program), next(iter(near), None))
    language, preparation = (known.language, known.preparation) if known else _root_project(tree)
    return Recipe("your command", language, command, preparation)


def _root_project(tree: Tree) -> tuple[str, tuple[str, ...]]:
    root = PurePosixPath()
    if tree.has("go.mod") or tree.has("Cargo.toml"):
        return "go" if tree.has("go.mod") else "rust", ()
    if tree.has("pyproject.toml") or tree.has("setup.py"):
        return "python", _python_install(tree, root)
    return ("node", _node_install(tree, root)) if tree.has("package.json") else ("", ())


def _asv(tree: Tree) -> Iterator[Recipe]:
    for config in tree.named(r"(^|/)asv\.conf\.jsonc?$"):
        project = tree.project_of(config, "pyproject.toml", "setup.py")
        install = _python_install(tree, project, "asv")
        inside = config.relative_to(project)
        option = f" --config {shlex.quote(str(inside))}" if inside.parent.parts else ""
        preparation = (*install, f"asv machine --yes{option}")
        yield Recipe("asv", "python", f"asv run --python=same{option}", preparation, str(project))


def _pytest(tree: Tree) -> Iterator[Recipe]:
    tests = tree.matching(r"def test.*\bbenchmark\b[,:)]|^ +benchmark(: .*)?,$|mark\.benchmark", "*.py")
    by_project = defaultdict(list)
    for test in tests:
        project = tree.project_of(test, "pyproject.toml", "setup.py")
        by_project[project].append(test.relative_to(project))
    for project, own in by_project.items():
        is_codspeed = tree.matching("pytest[-_]codspeed", "*.toml", "*.txt", "*.cfg", "*.py")
        harness = "pytest-codspeed" if is_codspeed else "pytest-benchmark"
        install = _python_install(tree, project, harness)
        # pytest does not find a file such as bench_parse.py by itself, nor a folder outside its `testpaths`.
        paths = (each.parent if re.match(r"test_|.*_test\.py", each.name) else each for each in own)
        options = ["--codspeed"] if is_codspeed else ["--benchmark-only", "--benchmark-enable"]
        command = shlex.join(["pytest", *options, *sorted(set(map(str, paths)))])
        yield Recipe(harness, "python", command, install, str(project))


def _python_install(tree: Tree, project: PurePosixPath, *harness: str) -> tuple[str, ...]:
    """Returns the commands that install a project with its tests' needs."""
    manifest = _parsed(tomllib.loads, tree.text(project / "pyproject.toml"))
    extras = list(filter(_FOR_TESTS.fullmatch, manifest.get("project", {}).get("optional-dependencies", ())))
    groups = [
        f"--group={each}" for each in filter(_FOR_TESTS.fullmatch, manifest.get("dependency-groups", ()))
    ]
    if tree.has(project / "uv.lock"):
        sync = shlex.join([*groups, *(f"--extra={each}" for each in extras)])
        added = [f"pip install {each}" for each in harness]
        return ("pip install uv", f"{_UV_SYNC} {sync}".strip(), *added)
    words = [*groups, *harness, *(word for each in _requirements(tree, project) for word in ("-r", each))]
    if tree.has(project / "setup.py") or manifest.keys() & {"project", "build-system"}:
        words = ["-e", f".[{','.join(extras)}]" if extras else ".", *words]
    return (shlex.join(["pip", "install", *words]),) if words else ()


def _requirements(tree: Tree, project: PurePosixPath) -> list[str]:
    """Returns the project's own requirements file, and those that are most nearly the benchmarks'."""
    listed = tree.named(r"requirements.*\.txt$")
    paths = [str(each.relative_to(project)) for each in listed if each.is_relative_to(project)]
    for purpose in ("bench(marks?)?|codspeed", "tests?|testing", "dev"):
        pattern = rf"(({purpose})[-_/]requirements|requirements[-_/]({purpose}))\.txt"
        if own := [each for each in paths if re.fullmatch(pattern, each)]:
            break
    return [each for each in paths if each == "requirements.txt"] + own


def _go(tree: Tree) -> Iterator[Recipe]:
    for test in tree.matching(r"^func Benchmark", "*_test.go"):
        command = "go test -run '^$' -bench . -benchmem -count 5 ./..."
        yield Recipe("go test", "go", command, folder=str(tree.project_of(test, "go.mod")))


def _cargo(tree: Tree) -> Iterator[Recipe]:
    targets = tree.matching(r"criterion_main!", "*.rs")
    benches = [each for each in targets or tree.named(r"benches/.*\.rs$") if "benches" in each.parts]
    for crate in dict.fromkeys(tree.project_of(each, "Cargo.toml") for each in benches):
        # Criterion's options would be refused by the crate's other targets.
        own = (each for each in targets if each.is_relative_to(crate / "benches"))
        names = [
            word
            for each in own
            for word in ("--bench", each.parent.name if each.stem == "main" else each.stem)
        ]
        command = shlex.join(["cargo", "bench", *names])
        yield Recipe("Criterion" if names else "cargo bench", "rust", command, folder=str(crate))


def _node(tree: Tree) -> Iterator[Recipe]:
    benches = tree.named(r"\.bench(mark)?\.[cm]?[jt]sx?$")
    for manifest in sorted(tree.named(r"(^|/)package\.json$"), key=lambda each: len(each.parts)):
        package, project = _parsed(json.loads, tree.text(manifest)), manifest.parent
        script = next((each for each in ("bench", "benchmark") if each in package.get("scripts", ())), "")
        has_vitest = "vitest" in {*package.get("devDependencies", ()), *package.get("dependencies", ())}
        if has_vitest and any(each.is_relative_to(project) for each in benches):
            harness, command = "vitest", "npx vitest bench --run"
        elif script:
            harness, command = f"the script {script}", f"npm run {script}"
        else:
            continue
        yield Recipe(harness, "node", command, _node_install(tree, project), str(project))


def _node_install(tree: Tree, project: PurePosixPath) -> tuple[str, ...]:
    for lock, manager in (("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn")):
        if tree.has(project / lock) or tree.has(lock):
            return (
                "npm install --global --force corepack",
                "corepack enable",
                f"{manager} install --frozen-lockfile",
            )
    return ("npm ci" if tree.has(project / "package-lock.json") else "npm install",)


def _make(tree: Tree) -> Iterator[Recipe]:
    if target := re.search(r"^(bench(?:marks?)?) *:", tree.text("Makefile"), re.MULTILINE):
        language, preparation = _root_project(tree)
        yield Recipe(f"the make target {target[1]}", language, f"make {target[1]}", preparation)


def _parsed(loads: Callable[[str], Any], text: str) -> dict[str, Any]:
    with suppress(ValueError, TypeError):  # a template or a fixture, which says nothing of the project
        return dict(loads(text))
    return {}
