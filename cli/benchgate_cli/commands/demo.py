"""`benchgate demo`."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchgate.client.git import Git
from benchgate.errors import InvalidInput
from benchgate_cli.main import main

_COMMITS = 12
_OPTIONS = ("--output", "results.csv", "--profile", "import_feed=feed.pstats")
_RUN = ("run", *_OPTIONS, "--", sys.executable, "-B", "bench.py")
# Anything else could point git or benchgate at the user's own repository, store or CI job.
_KEPT_VARIABLES = ("PATH", "TMPDIR", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "GRPC_VERBOSITY")


@click.command()
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    help="Build it in this new folder and leave it there, to try other commands on.",
)
def command(keep: Path | None) -> None:
    """Build a small repository's history, and show a blocked pull request whose report names the cause.

    The benchmarks really run, in a temporary folder.
    """
    with ExitStack() as stack:
        folder = (
            keep.resolve() if keep else Path(stack.enter_context(TemporaryDirectory(prefix="benchgate-")))
        )
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InvalidInput(f"{folder} is not empty; give --keep a new folder")
        stack.enter_context(chdir(folder))
        stack.enter_context(_own_environment())
        git = Git(folder)
        _measure_main(git)
        _propose_slow_change(git)
    if keep:
        click.echo(
            f'\nNow try: cd {shlex.quote(str(keep))} && benchgate ack import_feed --reason "simpler code"'
        )


def _measure_main(git: Git) -> None:
    git.run("init", "--initial-branch=main")
    git.run("config", "user.name", "demo")
    git.run("config", "user.email", "demo@example.com")
    for template in (files("benchgate_cli") / "demo_project").iterdir():
        Path(template.name.removesuffix(".txt")).write_text(template.read_text())
    Path(".gitignore").write_text("results.csv\nfeed.pstats\n")
    click.echo(f"Measuring {_COMMITS} commits of a small shop's main branch ", nl=False)
    for number in range(1, _COMMITS + 1):
        Path("VERSION").write_text(f"1.{number}\n")
        _commit(git, f"Release 1.{number}")
        with Path(os.devnull).open("w") as nowhere, redirect_stderr(nowhere), redirect_stdout(nowhere):
            main.main([_RUN[0], "--no-check", *_RUN[1:]], standalone_mode=False)
        click.echo(".", nl=False)


def _propose_slow_change(git: Git) -> None:
    git.run("switch", "--create", "simplify-unique")
    source = Path("catalog.py").read_text()
    for line in ("    seen = set()\n", "            seen.add(sku)\n"):
        source = source.replace(line, "")
    Path("catalog.py").write_text(source.replace("not in seen", "not in kept"))
    _commit(git, "Simplify unique_skus")
    click.echo("\n\nA pull request tidies up one function:\n")
    click.echo("\n".join(f"    {line}" for line in git.text("diff", "-U1", "main").splitlines()[5:]))
    click.secho(f"\n$ benchgate run {shlex.join(_OPTIONS)} -- python bench.py", bold=True)
    status = main.main(_RUN, standalone_mode=False)
    outcome = "so CI blocks the merge" if status else "so CI lets it merge"
    click.echo(f"\nThe command exited with {status}, {outcome}.")


def _commit(git: Git, subject: str) -> None:
    git.run("add", "--all")
    git.run("commit", "--message", subject).check_returncode()


@contextmanager
def _own_environment() -> Iterator[None]:
    saved = dict(os.environ)
    os.environ.clear()
    os.environ.update({name: saved[name] for name in _KEPT_VARIABLES if name in saved})
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(saved)
