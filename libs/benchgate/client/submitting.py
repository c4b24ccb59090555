"""Reads a harness's results, and stores them as runs."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from benchgate.client import Placement, RunUpload
from benchgate.client.ancestry import base_of_proposal, locate, send_tags
from benchgate.client.bundle import write_bundle
from benchgate.client.checking import proposed_settings
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.formats.model import Origin, Output
from benchgate.formats.open_units import apply_settings
from benchgate.model.identity import is_proposal
from benchgate.model.patterns import matches_any
from benchgate.model.profiles import Profiled
from benchgate.model.settings import SETTINGS_FILE, Settings, parse_settings
from benchgate.report.words import count_of, short_commit
from benchgate.v1.ingest_pb2 import ON_COLLISION_OVERWRITE, ON_COLLISION_SKIP_EXISTING, Receipt, RunHeader
from benchgate.v1.records_pb2 import Revision, Run, Shard

if TYPE_CHECKING:
    from benchgate.client import Client


@dataclass(frozen=True, slots=True)
class ReadOptions:
    format_name: str | None = None
    higher_is_better: bool = False
    distribution: tuple[str, ...] = ()  # patterns of the benchmarks whose samples are single latencies
    settings: Settings = field(default_factory=Settings, compare=False)  # whose `[[metric]]` tables apply

    def under(self, settings: Settings) -> "ReadOptions":
        return replace(self, settings=settings)

    def read(self, paths: Sequence[str], written_since: float | None = None) -> list[Output]:
        """Returns the results in these files, folders or globs."""
        from benchgate.formats.reading import read_results  # a check has these options, and reads nothing

        outputs = read_results(
            paths,
            format_name=self.format_name,
            higher_is_better=self.higher_is_better,
            written_since=written_since,
        )
        return self._completed(outputs)

    def parse(self, printed: bytes, label: str) -> list[Output]:
        """Returns the results in what a harness printed. Errors call it `label`."""
        from benchgate.formats.reading import read_captured

        outputs = read_captured(
            printed, label, format_name=self.format_name, higher_is_better=self.higher_is_better
        )
        return self._completed(outputs)

    def _completed(self, outputs: list[Output]) -> list[Output]:
        apply_settings(outputs, self.settings)
        if not self.distribution:
            return outputs
        from benchgate.formats.distribution import as_percentiles

        for output in outputs:
            output.results = [
                each
                for result in output.results
                for each in (
                    as_percentiles(result)
                    if result.samples and matches_any(self.distribution, result.name)
                    else [result]
                )
            ]
        if not any(result.sketch for output in outputs for result in output.results):
            raise InvalidInput(
                f"--distribution {self.distribution[0]} matches no benchmark that has raw samples"
            )
        return outputs


def reading_settings(workspace: Workspace) -> Settings:
    """Returns the settings that results are read with: the working tree's, or for a proposal its base's.

    In a unit of its own, a proposal would have no baseline, and so pass whatever it did.
    """
    settings = parse_settings(workspace.settings_text())
    if workspace.git and (base := base_of_proposal(workspace)):
        with suppress(InvalidInput):  # a broken file on the base is not this change's fault
            return parse_settings(workspace.git.file_at(base, SETTINGS_FILE))
    return settings


@dataclass(frozen=True, slots=True)
class RunOptions:
    run_id: str = ""
    batch_id: str = ""
    suite: str = ""
    shard: Shard | None = None
    partial: bool = False
    empty: bool = False
    tags: dict[str, str] = field(default_factory=dict)
    skip_existing: bool = False
    overwrite: bool = False
    bundle: Path | None = None

    def __post_init__(self) -> None:
        if self.skip_existing and self.overwrite:
            raise InvalidInput("--skip-existing and --overwrite exclude each other")


def submit_outputs(
    client: "Client",
    workspace: Workspace,
    outputs: Sequence[Output],
    options: RunOptions,
    placement: Placement,
    measured: Run,
    profiles: Callable[[Revision], Sequence[Profiled]] = lambda _: (),
) -> list[tuple[Revision, Receipt]]:
    """Stores the outputs as one run, or as several where the files name different commits or runs.

    `measured` holds what the caller saw itself, such as the harness's failure. `profiles` gives a run's profiles
    once its base is known.
    """
    uploads, commits = [], []
    for own in _by_origin(outputs):
        place = (
            _require_own_commit(_origin(own), workspace)
            if measured.attempt_id
            else workspace_for(own, workspace)
        )
        revision, missing = locate(
            place, client, "" if place is not workspace else measured.revision.diff_hash
        )
        header = run_header(place, revision, options, own)
        header.run.MergeFrom(measured)
        header.run.revision.CopyFrom(revision)
        header.run.job_key = measured.job_key or placement.job_key
        uploads.append(RunUpload(header, own, placement, profiles(revision)))
        commits += missing
    save_bundles(uploads, options)
    receipts = client.submit(uploads, commits)
    if workspace.git and revision.repository == workspace.repository and not is_proposal(revision):
        send_tags(workspace, client)
    return [(upload.header.run.revision, receipt) for upload, receipt in zip(uploads, receipts, strict=True)]


def save_bundles(uploads: Sequence[RunUpload], options: RunOptions) -> None:
    if options.bundle:
        for upload in uploads:
            write_bundle(options.bundle, upload)


def workspace_for(outputs: Sequence[Output], workspace: Workspace) -> Workspace:
    """Returns the workspace at the commit that the results name, if they name one and the options do not."""
    origin, given, git = _origin(outputs), workspace.overrides, workspace.git
    if not origin.commit or given.commit:
        if git or given.repo:
            return workspace
        return replace(workspace, overrides=replace(given, repo=origin.repository))
    if known := git.resolve(origin.commit) if git else "":
        if known == workspace.head:
            return workspace
        return replace(workspace, overrides=replace(given, commit=known))
    overrides = replace(
        given,
        repo=given.repo or origin.repository,
        commit=origin.commit,
        branch=given.branch or origin.branch,
        pull_request=given.pull_request or origin.pull_request,
    )
    return replace(workspace, overrides=overrides)


def run_header(
    workspace: Workspace, revision: Revision, options: RunOptions, outputs: Sequence[Output]
) -> RunHeader:
    """Returns an upload's header: the run, and the settings that its commit has or proposes."""
    origin, job = _origin(outputs), workspace.job
    run = Run(
        revision=revision,
        run_id=options.run_id or origin.run_id or (job.run_id if job else ""),
        batch_id=options.batch_id or origin.batch_id or (job.batch_id if job else ""),
        suite=options.suite,
        shard=options.shard,
        partial=options.partial,
        empty=options.empty,
        tags=origin.tags | options.tags,
        provenance={key: value for output in outputs for key, value in output.toolchain.items()},
        new_levels=[name for output in outputs for name in output.new_levels],
        harness_failure="; ".join(output.failure for output in outputs if output.failure),
    )
    if job:
        run.provenance.update(
            {"ci": job.provider, "ci_url": job.url} | ({"title": job.title} if job.title else {})
        )
    run.measure_time.seconds = int(origin.unix_time or time.time())
    header = RunHeader(run=run)
    if options.overwrite or options.skip_existing:
        header.on_collision = ON_COLLISION_OVERWRITE if options.overwrite else ON_COLLISION_SKIP_EXISTING
    git = workspace.git if revision.branch == revision.default_branch and not is_proposal(revision) else None
    if git and git.resolve(revision.commit):
        header.settings.SetInParent()  # even if empty, so that deleting the file resets the settings
        header.settings.text = git.file_at(revision.commit, SETTINGS_FILE)
    elif (proposed := proposed_settings(workspace, revision, is_committed=True)) is not None:
        header.settings.SetInParent()
        header.settings.text = proposed
    return header


def describe_receipt(revision: Revision, receipt: Receipt) -> str:
    text = f"Stored {count_of(receipt.stored_count, 'result')}"
    text += f", {receipt.errored_count:,} failed," if receipt.errored_count and receipt.stored_count else ""
    text += f" ({receipt.existing_count:,} already there)" if receipt.existing_count else ""
    text += f" with {count_of(receipt.profile_count, 'profile')}" if receipt.profile_count else ""
    text += f" for {'uncommitted changes on ' if revision.diff_hash else ''}{short_commit(revision.commit)}"
    text += f" ({revision.branch})" if revision.branch else ""
    machines = f" on machine {', '.join(receipt.machine_keys)}" if receipt.machine_keys else ""
    return f"{text} as run {receipt.run_id}{machines}."


def _require_own_commit(origin: Origin, workspace: Workspace) -> Workspace:
    """Returns the workspace, unless a harness that ran here gave results of another commit."""
    named = workspace.git.resolve(origin.commit) if workspace.git and origin.commit else ""
    if named not in ("", workspace.commit) and not workspace.overrides.commit:
        raise InvalidInput(
            f"the harness's results are for commit {short_commit(named)}, but {short_commit(workspace.commit)} "
            "is checked out; make it name the commit that it measures, or store them with `benchgate submit`"
        )
    return workspace


def _origin(outputs: Sequence[Output]) -> Origin:
    return (outputs[0].origin if outputs else None) or Origin()


def _by_origin(outputs: Sequence[Output]) -> list[list[Output]]:
    runs: dict[tuple[str, ...], list[Output]] = {}
    for output in outputs:
        origin = output.origin or Origin()
        runs.setdefault((origin.repository, origin.commit, origin.run_id), []).append(output)
    return list(runs.values()) or [[]]
