"""Packs results, profiles and the facts of the machine that measured them, into the messages of an upload."""

import json
import math
import os
import platform
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from pathlib import Path

from msgspec.structs import replace

from benchgate.client.secrets import Secrets
from benchgate.formats.model import Machine, Output, Result, function_of
from benchgate.formats.profiles.packing import pack
from benchgate.formats.provenance import platform_context
from benchgate.model.identity import harness_on_basis, hash64
from benchgate.model.paging import in_parts
from benchgate.model.profiles import Profiled
from benchgate.v1 import records_pb2
from benchgate.v1.ingest_pb2 import ResultBatch, RunHeader, RunPart, SubmitRequest
from benchgate.v1.records_pb2 import Commit, Environment, GuessedDirection

_RESULTS_PER_BATCH = 2000
_SAMPLES_PER_MESSAGE = 1 << 17
_MOST_GUESSES = 200  # every process keeps a run's header in memory


@dataclass(frozen=True, slots=True)
class Placement:
    """Where results were measured, beyond what their file says."""

    testbed: str = ""
    context: Mapping[str, str] = field(default_factory=dict)
    machine_key: str = ""
    on_this_host: bool = True  # fill in what the file leaves out from this machine

    @property
    def job_key(self) -> str:
        """A hash that tells a CI matrix's jobs apart, even one that gave no results."""
        context = self._context({})
        return f"{hash64(self.testbed, repr(sorted(context.items()))):016x}"

    def environment(self, output: Output, basis: str = "") -> Environment:
        stated, host = output.machine, host_machine() if self.on_this_host else Machine()
        return Environment(
            harness=harness_on_basis(output.harness, basis),
            context=self._context(output.context),
            testbed=self.testbed or output.testbed,
            machine_key=self.machine_key or output.machine_key,
            machine=records_pb2.Machine(
                processor_models=stated.processor_models or host.processor_models,
                processor_count=stated.processor_count or host.processor_count,
                memory_regions=stated.memory_regions or host.memory_regions,
            ),
        )

    def _context(self, stated: Mapping[str, str]) -> dict[str, str]:
        host = platform_context(platform.system(), platform.machine()) if self.on_this_host else {}
        return {**host, **stated, **self.context}


@dataclass(frozen=True, slots=True)
class RunUpload:
    header: RunHeader
    outputs: Sequence[Output]
    placement: Placement = field(default_factory=Placement)
    profiles: Sequence[Profiled] = ()

    def refuse_secrets(self, secrets: Secrets) -> None:
        """Raises if a secret is in what says which series were measured, or at which commit."""
        run = self.header.run
        places: list[Placement | Output] = [self.placement, *self.outputs]
        revision = (value for _, value in run.revision.ListFields() if isinstance(value, str))
        secrets.refuse_in("the repository's name, a branch or a commit", revision)
        secrets.refuse_in("the run's id or its suite", (run.run_id, run.batch_id, run.suite))
        for each in places:
            where = (each.testbed, each.machine_key, *chain.from_iterable(each.context.items()))
            secrets.refuse_in("the context, the testbed or the machine", where)
        for output in self.outputs:
            names = (text for each in output.results for text in (each.name, each.metric))
            secrets.refuse_in("the name of a benchmark or a metric", names)


@contextmanager
def packed(runs: Sequence[RunUpload], commits: Sequence[Commit]) -> Iterator[Iterator[SubmitRequest]]:
    """Yields the requests for a call made inside the block, and raises any failure in building them.

    gRPC draws them on a thread of its own, and reports a failure there only as a cancelled call.
    """
    failures: list[Exception] = []

    def requests() -> Iterator[SubmitRequest]:
        try:
            yield from submit_requests(runs, commits)
        except Exception as error:
            failures.append(error)
            raise

    try:
        yield requests()
    finally:
        if failures:
            raise failures[0]


def submit_requests(runs: Sequence[RunUpload], commits: Sequence[Commit]) -> Iterator[SubmitRequest]:
    """Yields the requests. Commits and settings, which git has published, go as they are; the rest has no secrets."""
    secrets = Secrets()
    for edges in in_parts(commits):
        yield SubmitRequest(commits=edges)
    # A gRPC message costs more than a small run does, so runs share one.
    # Asking a part's size would serialise it, and so would copying it.
    serialised = (part.SerializeToString() for run in runs for part in _run_parts(run, secrets))
    for parts in in_parts(serialised, len):
        request = SubmitRequest()
        add = request.runs.add
        for part in parts:
            add().MergeFromString(part)
        yield request


def _run_parts(run: RunUpload, secrets: Secrets) -> Iterator[RunPart]:
    first = RunPart(header=run.header)
    # A history builds its results anew whenever they are read.
    outputs = [replace(output, results=list(output.results)) for output in run.outputs]
    if secrets:
        RunUpload(run.header, outputs, run.placement).refuse_secrets(secrets)
        first.header.run.CopyFrom(secrets.masked_message(run.header.run))
    versions = {
        function_of(each.name): each.version for output in outputs for each in output.results if each.version
    }
    for function, version in versions.items():
        first.header.versions.by_function[function] = hash64(version)
    if not run.header.run.imported:
        first.header.run.guessed_directions.extend(islice(_guessed_directions(outputs), _MOST_GUESSES))
    yield first
    for output in outputs:
        for basis, results in _batches(output.results):
            environment = run.placement.environment(output, basis)
            samples = chain.from_iterable([result.samples for result in results if result.samples])
            part = RunPart()
            _fill_batch(part.results.add(), environment, results)
            part = secrets.masked_message(part)
            part.results[0].samples.extend(list(islice(samples, _SAMPLES_PER_MESSAGE)))
            yield part
            while more := list(islice(samples, _SAMPLES_PER_MESSAGE)):
                yield RunPart(more_samples=more)
    for profiled in run.profiles:
        yield RunPart(profiles=[secrets.masked_message(pack(profiled))])


def _batches(results: Sequence[Result]) -> Iterator[tuple[str, Sequence[Result]]]:
    """Yields the results in batches, each of one basis."""
    for start in range(0, len(results), _RESULTS_PER_BATCH):
        part = results[start : start + _RESULTS_PER_BATCH]
        bases = sorted({result.basis for result in part})
        for basis in bases:
            yield basis, part if len(bases) == 1 else [result for result in part if result.basis == basis]


def _guessed_directions(outputs: Sequence[Output]) -> Iterator[GuessedDirection]:
    guessed, sure = defaultdict(list), set()
    for result in chain.from_iterable(output.results for output in outputs):
        if result.is_guess:
            guessed[result.metric].append(result.name)
        else:
            sure.add(result.metric)
    for metric, names in guessed.items():
        yield GuessedDirection(metric=metric, names=names[:_MOST_GUESSES] if metric in sure else ())


def _fill_batch(batch: ResultBatch, environment: Environment, results: Sequence[Result]) -> None:
    batch.environment.CopyFrom(environment)
    batch.names.extend([result.name for result in results])
    batch.metrics.extend([result.metric for result in results])
    batch.units.extend([result.unit for result in results])
    batch.lower_is_better.extend([result.lower_is_better != result.is_turned for result in results])
    batch.values.extend([math.nan if result.value is None else result.value for result in results])
    if any(counts := [len(result.samples) for result in results]):
        batch.sample_counts.extend(counts)
    if any(intervals := [result.interval for result in results]):
        lows, highs = zip(*[each or (math.nan, math.nan) for each in intervals], strict=True)
        batch.interval_lows.extend(lows)
        batch.interval_highs.extend(highs)
    if any(errors := ["" if result.error is None else result.error or "failed" for result in results]):
        batch.errors.extend(errors)
        batch.skipped.extend([result.skipped for result in results])
    if any(parameters := [result.parameters for result in results]):
        batch.parameters.extend([json.dumps(each) if each else "" for each in parameters])
    if any(sketches := [result.sketch for result in results]):
        batch.sketches.extend(sketches)
        batch.quantiles.extend([result.quantile for result in results])


@cache
def host_machine() -> Machine:
    """Returns this machine's hardware facts, for files that do not state their own."""
    regions = len(list(Path("/sys/devices/system/node").glob("node[0-9]*")))
    return Machine(_processor_models(), os.cpu_count() or 0, regions or 1)


def _processor_models() -> tuple[str, ...]:
    # py-cpuinfo would do, but it measures the clock for a second on every call.
    if platform.system() == "Linux":
        text = Path("/proc/cpuinfo").read_text()
        # Arm kernels give no name, only the maker's and the design's numbers.
        parts = re.findall(r"^CPU implementer\s*: (\w+)$.*?^CPU part\s*: (\w+)$", text, re.M | re.S)
        names = re.findall(r"^model name\s*: (.+)$", text, re.M) or [
            f"arm {maker} {part}" for maker, part in parts
        ]
        return tuple(sorted(set(names)))
    if platform.system() == "Darwin":
        return (subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip(),)
    return (platform.processor(),)
