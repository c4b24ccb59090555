"""`benchgate submit`."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from operator import attrgetter

import click
from msgspec import Struct, field, json

from benchgate.client import Placement, RunUpload
from benchgate.client.attaching import ProfileOptions, placed_in
from benchgate.client.submitting import (
    ReadOptions,
    RunOptions,
    describe_receipt,
    reading_settings,
    run_header,
    save_bundles,
    submit_outputs,
    workspace_for,
)
from benchgate.formats.model import Output
from benchgate.formats.reading import result_files
from benchgate.report.reasons import SET_DIRECTION
from benchgate.report.words import amount, count_of, printable
from benchgate.v1.records_pb2 import Revision, Run
from benchgate_cli import options
from benchgate_cli.help import SectionedCommand
from benchgate_cli.output import print_answer, print_encoded_json
from benchgate_cli.session import Session

_RESULTS_PER_WRITE = 10_000


class _ShownResult(Struct, gc=False):
    harness: str
    name: str
    metric: str
    unit: str
    lower_is_better: bool
    value: float | None
    samples: Sequence[float]
    interval: tuple[float, float] | None
    error: str | None
    skipped: bool
    parameters: dict[str, str] | None
    is_guess: bool = field(name="direction_is_guessed")


@click.command(cls=SectionedCommand)
@click.argument("files", metavar="FILE...", nargs=-1)
@click.option("--empty", is_flag=True, help="Take no files: this suite or shard had nothing to measure.")
@click.option("--dry-run", is_flag=True, help="Show what was read, and store nothing but a --bundle.")
@options.json_option
@options.read_options
@options.profile_options
@options.run_options
@options.placement_options
@options.revision_options
def command(
    files: tuple[str, ...],
    dry_run: bool,
    as_json: bool,
    reading: ReadOptions,
    attaching: ProfileOptions,
    run: RunOptions,
    placement: Placement,
    session: Session,
) -> None:
    """Store results from files, folders, globs or standard input (-).

    Sending the same results again changes nothing.
    """
    if run.empty == bool(files):
        raise click.UsageError("give the files of results, or --empty if there was nothing to measure")
    outputs = reading.under(reading_settings(session.workspace)).read(files) if files else []
    profiles = attaching.read(outputs)
    if dry_run:
        if run.bundle:
            revision = session.workspace.revision("")
            header = run_header(session.workspace, revision, run, outputs)
            save_bundles(
                [RunUpload(header, outputs, placement, placed_in(session.workspace, profiles, revision))], run
            )
        (_show_json if as_json else _show_table)(outputs)
        return
    workspace = session.workspace
    workspace_for(outputs, workspace).require_revision()
    measured = Run(diff_hash_after=workspace.diff_hash())
    if measured.diff_hash_after:
        written = [*result_files(files), *attaching.files()]
        measured.revision.CopyFrom(Revision(diff_hash=workspace.diff_hash(written)))
    with session.connect() as client:
        stored = submit_outputs(
            client, workspace, outputs, run, placement, measured, partial(placed_in, workspace, profiles)
        )
    runs = [
        {
            "run_id": receipt.run_id,
            "repository": revision.repository,
            "commit": revision.commit,
            "dirty": bool(revision.diff_hash),
            "stored": receipt.stored_count,
            "existing": receipt.existing_count,
            "errored": receipt.errored_count,
            "profiles": receipt.profile_count,
            "machines": list(receipt.machine_keys),
        }
        for revision, receipt in stored
    ]
    text = "\n".join(printable(describe_receipt(*each)) for each in stored)
    print_answer(as_json, runs[0] | {"runs": runs}, text)


def _show_json(outputs: Sequence[Output]) -> None:
    """Prints the results one to a line, in batches: the whole text can be ten times the file's size."""
    shared = attrgetter(*_ShownResult.__struct_fields__[1:])
    shown = (_ShownResult(output.harness, *shared(result)) for output in outputs for result in output.results)
    click.echo('{"results": [', nl=False)
    separator = b"\n"
    while lines := json.Encoder().encode_lines(islice(shown, _RESULTS_PER_WRITE)):
        print_encoded_json(separator + lines[:-1].replace(b"\n", b",\n"))
        separator = b",\n"
    ending = _failures(outputs), _left_out(outputs)
    print_encoded_json(b'\n], "failures": %b, "left_out": %b}\n' % tuple(map(json.encode, ending)))


def _show_table(outputs: Sequence[Output]) -> None:
    from benchgate.report.text import text_table

    rows = [
        {
            "benchmark": result.name,
            "metric": result.metric,
            "value": result.error or "" if result.value is None else amount(result.value, result.unit),
            "better": ("lower" if result.lower_is_better else "higher")
            + (" (a guess)" if result.is_guess else ""),
            "samples": str(len(result.samples)),
        }
        for output in outputs
        for result in output.results
    ]
    harnesses = ", ".join(dict.fromkeys(output.harness for output in outputs if output.harness))
    read = count_of(len(rows), "result") + (f" ({harnesses})" if harnesses else "")
    click.echo(f"{text_table(rows)}\n\nRead {read}; nothing was stored.")
    for what in _left_out(outputs):
        click.echo(f"Left out: {printable(what)}")
    if any(result.is_guess for output in outputs for result in output.results):
        click.echo(f"To settle a guess, {SET_DIRECTION}.")
    for failure in _failures(outputs):
        click.echo(f"The harness failed: {printable(failure)}")


def _failures(outputs: Sequence[Output]) -> list[str]:
    return [output.failure for output in outputs if output.failure]


def _left_out(outputs: Sequence[Output]) -> list[str]:
    return list(dict.fromkeys(what for output in outputs for what in output.left_out))
