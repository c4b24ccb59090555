"""Holds a table's results as bare numbers, since a history can have many millions."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import overload

from msgspec import Struct

from benchgate.formats.model import Result
from benchgate.formats.results import failed, measured, skipped
from benchgate.model.units import Unit


class Case(Struct, frozen=True, gc=False):
    """All that a table says of a result but its value. Run after run says the same."""

    name: str
    metric: str
    unit: Unit
    error: str = ""
    is_skipped: bool = False

    def result(self, value: float) -> Result:
        if self.is_skipped:
            return skipped(self.name, self.error, self.metric, self.unit)
        if self.error:
            return failed(self.name, self.error, self.metric, self.unit)
        return measured(self.name, self.metric, self.unit, value)


@dataclass(frozen=True, slots=True)
class Points(Sequence[Result]):
    """Each result is made when it is read."""

    cases: list[Case] = field(default_factory=list)
    values: "array[float]" = field(default_factory=lambda: array("d"))

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Result]:
        return map(Case.result, self.cases, self.values)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> list[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | list[Result]:
        if isinstance(index, slice):
            return list(Points(self.cases[index], self.values[index]))
        return self.cases[index].result(self.values[index])
