"""Puts rounds into the two runs that a check reads them from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from benchgate.formats.model import Output, Result
from benchgate.formats.results import median, skipped
from benchgate.model.limits import shortened_error
from benchgate.v1.records_pb2 import BenchmarkEdit, Run
from benchgate_runner.recording import SideRun
from benchgate_runner.turns.rounds import BASE, HEAD
from benchgate_runner.turns.schedule import Case


@dataclass(frozen=True, slots=True)
class Settled:
    """What measuring in turns came to."""

    suite: Sequence[Output]  # of the head's own run, whose series the rounds belong to
    wanted: Sequence[Result]  # those of its results that were in doubt
    cases: Mapping[str, Case]  # by name, for the benchmarks that the base has
    edits: Mapping[str, BenchmarkEdit.ValueType]
    listed: Sequence[str] | None  # all of the base's benchmarks, if it was asked

    @property
    def needs_whole_runs(self) -> bool:
        """Whether history leaves a benchmark open that runs as it should only in the suite."""
        return any(
            each.is_urgent and (each.rounds.does_other_work or (each.failure and each.failure.side == HEAD))
            for each in self.cases.values()
        )

    def runs(self) -> tuple[SideRun, SideRun]:
        """Returns the base's run and the head's, each with a result for every wanted one."""
        pairs = {id(each): self._pair(each) for each in self.wanted}
        base, head = (
            [
                replace(output, results=own, new_levels=[])
                for output in self.suite
                if (own := [pairs[id(each)][side] for each in output.results if id(each) in pairs])
            ]
            for side in (BASE, HEAD)
        )
        named = {each.name for each in self.wanted}
        base[0].results = [
            *base[0].results,
            *(skipped(name, "") for name in self.listed or () if name not in named),
        ]
        on_base, on_head = Run(partial=self.listed is None, edits=self.edits), Run(partial=True)
        on_base.same_work.extend(name for name, case in self.cases.items() if case.is_layout)
        for name, case in self.cases.items():
            for run, work in zip((on_base, on_head), case.work or (), strict=False):
                run.instructions[name] = median(work.instructions)
        return SideRun(on_base, base), SideRun(on_head, head)

    def _pair(self, usual: Result) -> Sequence[Result]:
        """Returns the base's result and the head's. Where only the base's has an error, the base is at fault."""
        bare = replace(usual, samples=(), interval=None, sketch=b"", version="")
        if not (case := self.cases.get(usual.name)):
            return replace(bare, value=None, error="the base does not have it", skipped=True), bare
        measured = [
            replace(bare, value=each.value, samples=each.samples, interval=each.interval)
            for side in (BASE, HEAD)
            for each in case.rounds.results(side)
            if (each.metric, each.unit) == (usual.metric, usual.unit)
        ]
        if len(measured) == 2 and not case.is_void:
            return measured
        if case.failure and case.failure.side == BASE:
            return replace(bare, value=None, error=shortened_error(str(case.failure))), bare
        return [replace(bare, value=None, error="it took no turns", skipped=True)] * 2
