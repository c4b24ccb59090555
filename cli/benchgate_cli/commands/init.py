"""`benchgate init`."""

import os
import shlex
import sys
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchgate.client.workspace import Overrides, Workspace
from benchgate.errors import InvalidInput
from benchgate.model.settings import parse_settings
from benchgate.report.words import printable
from benchgate_cli import options
from benchgate_cli.help import option_group
from benchgate_cli.initializing.files import FORGES, Setup
from benchgate_cli.initializing.harnesses import Recipe, Tree, find_recipes, recipe_for
from benchgate_cli.initializing.source import installed_source, stated_source

_DATA_JS = "gh-pages:dev/bench/data.js"  # where github-action-benchmark keeps its history


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="[-- CMD...]", nargs=-1, type=click.UNPROCESSED)
@click.option("--forge", type=click.Choice(FORGES), help="[default: from the remote's address]")
@click.option("--site", "has_site", is_flag=True, help="Also publish the static site on the forge's Pages.")
@click.option(
    "--source",
    metavar="OWNER/NAME@COMMIT",
    help="Where CI gets benchgate.  [default: where this copy was installed from]",
)
@click.option(
    "--import",
    "imported",
    type=click.Path(exists=True, resolve_path=True),
    help="Push this data.js, asv results folder or CSV to the archive.",
)
@click.option(
    "--backfill", metavar="FROM", help="Measure from this commit on, here, and push that to the archive."
)
@click.option("--dry-run", is_flag=True, help="Only show it.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Only a terminal is ever asked.")
@click.option("--force", is_flag=True, help="Overwrite files that differ.")
@option_group("overrides", Overrides, options.default_branch_option)
def command(
    words: tuple[str, ...],
    forge: str | None,
    has_site: bool,
    source: str | None,
    imported: str | None,
    backfill: str | None,
    dry_run: bool,
    yes: bool,
    force: bool,
    overrides: Overrides,
) -> None:
    """Write the CI set-up for this repository: measuring, forks and acknowledgements, with no server.

    It finds the benchmarks of pytest, asv, Go, Cargo, vitest, `npm run bench` and `make bench`. For any others,
    give the command that runs them from the repository's root.
    """
    workspace = Workspace.here(overrides)
    if not workspace.git:
        raise InvalidInput(f"{workspace.folder} is not in a git repository; run this in one")
    tree = Tree(workspace.git)
    found = find_recipes(tree)
    setup = Setup(
        forge or _forge_of(workspace, tree),
        workspace.default_branch(""),
        parse_settings(workspace.settings_text()).release_branches,
        _choose(words, workspace, tree, found),
        stated_source(source) if source else installed_source(),
        has_site,
        tree,
    )
    files = {name: text for name, text in setup.files().items() if tree.text(name) != text}
    _show(setup, [] if words else found, files)
    if dry_run:
        return
    _refuse_overwriting(workspace.root, list(files), force=force)
    if files and sys.stdin.isatty() and not yes:
        click.confirm("Write that?", default=True, abort=True)
    for name, text in files.items():
        (path := workspace.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    click.echo(f"Wrote {' and '.join(files)}." if files else "The files are as they should be.")
    if imported or backfill:
        _seed(setup, workspace, imported, backfill)
    steps = setup.steps() + ([] if imported else _import_hints(workspace))
    click.echo("\nLeft to do:")
    for number, step in enumerate(steps, 1):
        click.echo(printable(f"  {number}. {step}"))


def _forge_of(workspace: Workspace, tree: Tree) -> str:
    host = workspace.repository.partition("/")[0]
    by_files = {"github": tree.named(r"^\.github/"), "gitlab": tree.has(".gitlab-ci.yml")}
    likely = [each for each in FORGES if each in host] or [each for each in FORGES if by_files[each]]
    if len(likely) != 1:
        raise InvalidInput(f"cannot tell whether {workspace.repository} is on GitHub or GitLab; pass --forge")
    return likely[0]


def _choose(words: tuple[str, ...], workspace: Workspace, tree: Tree, found: list[Recipe]) -> Recipe:
    if line := (words[0] if len(words) == 1 else shlex.join(words)).strip():
        return recipe_for(line, tree, found)
    if suites := parse_settings(workspace.settings_text()).suite:
        tools = recipe_for(suites[0].command or "sh", tree, found)
        return replace(tools, harness="the suites of benchgate.toml", command="")
    if not found:
        raise InvalidInput(
            "found no benchmarks among the tracked files; give their command: benchgate init -- CMD"
        )
    return found[0]


def _show(setup: Setup, found: list[Recipe], files: dict[str, str]) -> None:
    def describe(recipe: Recipe) -> str:
        where = f", in {recipe.folder}" if recipe.folder != "." else ""
        return f"{recipe.harness}{f': {recipe.command}' if recipe.command else ''}{where}"

    lines = [f"Forge:       {FORGES[setup.forge]}", f"Branch:      {setup.default_branch}"]
    lines.append(f"Benchmarks:  {describe(setup.recipe)}")
    others = [each for each in found if each != setup.recipe and setup.recipe.command]
    lines += [f"Left out:    {describe(each)}" for each in others]
    if others:
        lines.append(
            "To choose another, give its command after --. For several, list them in benchgate.toml."
        )
    for name, text in files.items():
        lines += ["", f"--- {name}", *text.splitlines()]
    click.echo("\n".join(map(printable, lines)) + "\n")


def _refuse_overwriting(root: Path, names: list[str], *, force: bool) -> None:
    for name in names:
        if (root / name).resolve() != root.resolve() / name:
            raise InvalidInput(
                f"{name} leads elsewhere through a link, so nothing was written; remove the link"
            )
        if os.path.lexists(root / name) and not force:
            raise InvalidInput(
                f"{name} exists and differs, so nothing was written; pass --force to replace it"
            )


def _seed(setup: Setup, workspace: Workspace, imported: str | None, oldest: str | None) -> None:
    """Fills a store of its own and writes that out, so none of the clone's other runs reach the archive."""
    assert workspace.git
    root = click.get_current_context().find_root()
    branch = ("--default-branch", setup.default_branch)
    with TemporaryDirectory(prefix="benchgate-") as data, chdir(workspace.root / setup.recipe.folder):

        def call(*words: str, harness: tuple[str, ...] = ()) -> None:
            store = ("--data", data, "--server=", f"--archive={'git' if words[0] == 'archive' else ''}")
            if status := root.command.main([*words, *store, *harness], root.info_name, standalone_mode=False):
                raise click.exceptions.Exit(status)

        if imported:
            call("import", imported, *branch)
        if oldest:
            tip = next(iter(workspace.git.branch_tips(setup.default_branch)), "HEAD")
            harness = ("--", "sh", "-c", setup.recipe.command) if setup.recipe.command else ()
            call("backfill", "--ignore-errors", *branch, harness=(oldest, tip, *harness))
        call("archive", "write")


def _import_hints(workspace: Workspace) -> list[str]:
    assert workspace.git
    hints = []
    if workspace.git.text(
        "rev-parse", "--verify", "--quiet", data_js := f"{workspace.git.remote()}/{_DATA_JS}"
    ):
        hints.append(
            f"To keep your history: git show {data_js} > /tmp/data.js && benchgate import /tmp/data.js --archive git"
        )
    for index in workspace.root.glob(".asv/results/benchmarks.json"):
        hints.append(
            f"To keep your history: benchgate import {shlex.quote(os.path.relpath(index.parent))} --archive git"
        )
    return hints
