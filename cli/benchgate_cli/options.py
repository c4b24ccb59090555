"""Groups of options that several commands share. Each group reaches its command as one object."""

import re
from pathlib import Path

import click

from benchgate.client import Placement
from benchgate.client.attaching import ProfileOptions
from benchgate.client.checking import BaselineOptions
from benchgate.client.submitting import ReadOptions, RunOptions
from benchgate.client.workspace import Overrides
from benchgate.v1.records_pb2 import Shard
from benchgate_cli.help import Decorator, option_group, section
from benchgate_cli.session import Session


def _pairs(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    for text in texts:
        if not text.partition("=")[0] or "=" not in text:
            raise click.BadParameter(f"{text!r} is not KEY=VALUE")
    return dict(text.partition("=")[::2] for text in texts)


def _shard(context: click.Context, parameter: click.Parameter, text: str | None) -> Shard | None:
    if text is None:
        return None
    parts = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise click.BadParameter(f"{text!r} is not a part and a count, such as 2/4; parts count from 1")
    return Shard(index=int(parts[1]), count=int(parts[2]))


FILE = click.Path(dir_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

_input_option, _run_option, _machine_option = section("Input"), section("Run"), section("Machine")
_commit_option, _store_option = section("Repository"), section("Store")

html_option = section("Report")(
    "--html", type=FILE, help="Also write the report with its charts, as one HTML file that needs no network."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of text.")
author_option = click.option("--author", metavar="NAME", help="Who decides this.  [default: from CI or git]")
metric_option = click.option("--metric", default="", metavar="NAME", help="Only this metric.  [default: all]")
data_option = _store_option(
    "--data",
    type=FOLDER,
    envvar="BENCHGATE_DATA",
    show_envvar=True,
    help="The embedded store's folder.  [default: .benchgate at the repository's root]",
)
archive_option = _store_option(
    "--archive",
    metavar="git|URL|FOLDER",
    envvar="BENCHGATE_ARCHIVE",
    show_envvar=True,
    help="Where the history is kept for good. The embedded store is then a cache of it.",
)

_server_option = _store_option(
    "--server",
    metavar="HOST:PORT",
    envvar="BENCHGATE_SERVER",
    show_envvar=True,
    help="Use a server, not the embedded store.",
)


def session_options(*revision_options: Decorator) -> Decorator:
    """Passes a `Session` as `session`, from the store's options and these, which are fields of `Overrides`."""
    overrides = option_group("overrides", Overrides, *revision_options)
    return option_group("session", Session, overrides, _server_option, data_option, archive_option)


repo_option = _commit_option(
    "--repo", metavar="NAME", help="The repository's address or name.  [default: from git]"
)
default_branch_option = _commit_option(
    "--default-branch", metavar="NAME", help="The repository's main line.  [default: from CI or git]"
)
repository_options = session_options(repo_option, default_branch_option)
repository_option = session_options(repo_option)
watch_options = session_options(
    repo_option,
    click.option("--branch", metavar="NAME", help="Another branch's history.  [default: the default branch]"),
)
revision_options = session_options(
    repo_option,
    _commit_option(
        "--commit", metavar="REF", help="The commit that was measured.  [default: the working tree]"
    ),
    _commit_option("--branch", metavar="NAME", help="The commit's branch.  [default: from CI or git]"),
    default_branch_option,
    _commit_option(
        "--pull-request", type=click.IntRange(1, 1 << 62), metavar="N", help="The pull request's number."
    ),
    _commit_option("--base", metavar="REF", help="What the change will be merged into."),
    _commit_option(
        "--fetch/--no-fetch", default=True, help="In CI, fetch ancestry that a shallow clone lacks."
    ),
)

higher_is_better_option = _input_option(
    "--higher-is-better", is_flag=True, help="For files that cannot say which way is better."
)
read_options = option_group(
    "reading",
    ReadOptions,
    _input_option("--format", "format_name", metavar="NAME", help="The input's format.  [default: detected]"),
    higher_is_better_option,
    _input_option(
        "--distribution",
        metavar="PATTERN",
        multiple=True,
        help="These benchmarks' samples are single latencies: keep their p50 and p99. Repeatable.",
    ),
)
profile_options = option_group(
    "attaching",
    ProfileOptions,
    _input_option(
        "--profile",
        "profiles",
        metavar="NAME=FILE",
        multiple=True,
        help="Attach a profile to this benchmark; FILE alone if there is only one. Repeatable.",
    ),
)

placement_options = option_group(
    "placement",
    Placement,
    _machine_option("--testbed", metavar="NAME", help="The pool of machines."),
    _machine_option(
        "--context",
        metavar="KEY=VALUE",
        multiple=True,
        callback=_pairs,
        help="Whatever else sets results apart, such as a compiler. Repeatable.",
    ),
    _machine_option(
        "--machine", "machine_key", metavar="KEY", help="Use this in place of the hardware's hash."
    ),
)

suite_option = _run_option("--suite", metavar="NAME", help="Which of the repository's suites this is.")
collision_options = (
    _run_option("--skip-existing", is_flag=True, help="Keep results that the run already has."),
    _run_option("--overwrite", is_flag=True, help="Replace results that the run already has."),
)
run_options = option_group(
    "run",
    RunOptions,
    suite_option,
    _run_option(
        "--shard", metavar="I/N", callback=_shard, help="This is part I of N; the check waits for all."
    ),
    _run_option("--partial", is_flag=True, help="Benchmarks that are absent were not run."),
    _run_option(
        "--run-id", metavar="ID", help="Names the run.  [default: the CI job's, else a hash of the results]"
    ),
    _run_option("--batch-id", metavar="ID", help="Groups related runs.  [default: the CI pipeline's]"),
    _run_option(
        "--tag",
        "tags",
        metavar="KEY=VALUE",
        multiple=True,
        callback=_pairs,
        help="A label for the run. Repeatable.",
    ),
    *collision_options,
    _run_option(
        "--bundle",
        type=FOLDER,
        metavar="FOLDER",
        help="Also save the run there, for a trusted job's `check --from-bundle`.",
    ),
)

_baseline_option = section("Baseline")
baseline_options = option_group(
    "baseline",
    BaselineOptions,
    _baseline_option(
        "--baseline",
        type=click.Choice(["fork_point", "parent", "latest_default"]),
        help="Where the search for each series' baseline begins.  [default: fork_point]",
    ),
    _baseline_option(
        "--baseline-run-id",
        "baseline_run_ids",
        metavar="ID",
        multiple=True,
        help="Compare with this very run. Repeatable.",
    ),
    _baseline_option(
        "--wait",
        type=click.FloatRange(0, 3600),
        metavar="SECONDS",
        help="How long to wait for the analysis and, with a server, for shards and suites.  [default: 60]",
    ),
)
