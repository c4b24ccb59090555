"""`benchgate backtest`."""

import sys
from pathlib import Path

import click

from benchgate.report.text import text_table
from benchgate.report.words import count_of, percent, printable
from benchgate.v1.backtest_pb2 import BacktestRequest, BacktestResponse
from benchgate.v1.backtest_pb2_grpc import BacktestServiceStub
from benchgate_cli import options
from benchgate_cli.output import print_answer
from benchgate_cli.session import Session


@click.command()
@click.option(
    "--commits", type=click.IntRange(1, 500), default=50, show_default=True, help="How many to replay."
)
@click.option(
    "--branch", default="", metavar="NAME", help="The branch to replay.  [default: the default branch]"
)
@click.option(
    "--rule",
    "rules",
    metavar="NAME",
    multiple=True,
    help="Try only this stock rule, such as t_test, beside your settings. Repeatable.",
)
@click.option(
    "--settings",
    type=options.EXISTING_FILE,
    help="Try these settings.  [default: the working tree's benchgate.toml, else the default branch's]",
)
@click.option("--seed", type=click.IntRange(0, 1 << 31), default=0, help="Chooses the rows to slow down.")
@options.json_option
@options.repository_options
def command(
    commits: int,
    rules: tuple[str, ...],
    settings: Path | None,
    seed: int,
    as_json: bool,
    session: Session,
) -> None:
    """Replay your own history as pull requests, and see how often each rule blocks wrongly or misses.

    Each commit is judged by the gate's own code, from the commits before it: once as it was measured, and
    again with slowdowns planted in a few rows.
    """
    workspace = session.workspace
    request = BacktestRequest(
        repository=workspace.repository,
        branch=session.overrides.branch,
        commit_count=commits,
        rules=rules,
        seed=seed,
    )
    if settings:
        request.settings.text = settings.read_text("utf-8-sig", errors="replace")
    elif text := workspace.settings_text():
        request.settings.text = text
    with session.connect() as client, client.calling("analysis") as channel:
        responses = BacktestServiceStub(channel).Backtest(request)
        total = next(responses).commit_count
        with click.progressbar(
            responses, total, "Replaying", hidden=not sys.stderr.isatty(), file=sys.stderr
        ) as bar:
            *_, result = bar
    print_answer(as_json, _document(result), _text(result))


def _document(result: BacktestResponse) -> dict[str, object]:
    return {
        "branch": result.branch,
        "commits": result.replayed_count,
        "policies": [
            {"name": score.name, "false_blocks": score.false_blocks, "confirming_runs": score.confirming_runs}
            | {f"caught_{size}": share for size, share in sorted(score.caught.items())}
            for score in result.scores
        ],
        "noisiest": [
            {
                "name": each.name,
                "metric": each.metric,
                "noise_percent": each.noise_percent,
                "detectable_percent": each.detectable_percent
                if each.HasField("detectable_percent")
                else None,
                "false_blocks": each.false_blocks,
            }
            for each in result.noisiest
        ],
    }


def _text(result: BacktestResponse) -> str:
    scores = [
        {"rule": score.name, "false blocks": f"{score.false_blocks:.0%}"}
        | {f"catches {size}%": f"{share:.0%}" for size, share in sorted(score.caught.items())}
        | {"asks to run again": f"{score.confirming_runs:.0%}"}
        for score in result.scores
    ]
    noisiest = [
        {
            "noise": f"±{percent(each.noise_percent)}",
            "blocks at": percent(each.detectable_percent) if each.HasField("detectable_percent") else "",
            "false blocks": str(each.false_blocks),
            "benchmark": each.name,
            "metric": each.metric,
        }
        for each in result.noisiest
    ]
    blocks = [
        f"Replayed {count_of(result.replayed_count, 'commit')} of {printable(result.branch)} as pull requests.",
        text_table(scores),
        "A false block is an unchanged pull request blocked by a move that the next ten commits do not bear out.\n"
        'In the "confirmed" row, the next commit\'s results stand in for the run that settles a suspect.',
    ]
    return "\n\n".join([*blocks, f"Noisiest benchmarks\n{text_table(noisiest)}"] if noisiest else blocks)
