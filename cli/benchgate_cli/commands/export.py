"""`benchgate export`."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain

import click

from benchgate.client.history import HistoryClient
from benchgate.formats.histories import write_long_csv
from benchgate.formats.model import Origin, Output, Result
from benchgate.v1.history_pb2 import ExportResponse
from benchgate_cli import options
from benchgate_cli.session import Session


@click.command()
@click.argument("path", default="-", type=click.Path(dir_okay=False, allow_dash=True))
@click.option(
    "--benchmark", "names", metavar="NAME", multiple=True, help="Only these benchmarks. Repeatable."
)
@options.watch_options
def command(path: str, names: tuple[str, ...], session: Session) -> None:
    """Write the history of main as CSV that `benchgate import` reads back, to PATH or standard output.

    It has a row for each result, oldest commit first. Samples and excluded runs are left out.
    NAME is a benchmark's full name, whole words of it (test_parse, but not parse), or a pattern with *.
    """
    watch = session.watch()
    with session.connect() as client:
        parts = HistoryClient(client).export(watch, names)
        first = next(parts, None)  # a refusal comes before the file is touched
        with click.open_file(path, "wb") as file:
            text = io.TextIOWrapper(file, encoding="utf-8", newline="")
            write_long_csv(_outputs(chain([first] if first else [], parts)), text)
            text.detach()


def _outputs(parts: Iterable[ExportResponse]) -> Iterator[Output]:
    for part in parts:
        batch, environment = part.results, part.results.environment
        columns = (batch.names, batch.metrics, batch.units, batch.lower_is_better, batch.values)
        results = list(map(Result, *columns))
        for result, error, skipped in zip(results, batch.errors, batch.skipped, strict=False):
            if error:
                result.value, result.error, result.skipped = None, error, skipped
        yield Output(
            environment.harness,
            results,
            dict(environment.context),
            origin=Origin(commit=part.commit, run_id=part.run_id),
            testbed=environment.testbed,
            machine_key=environment.machine_key,
        )
