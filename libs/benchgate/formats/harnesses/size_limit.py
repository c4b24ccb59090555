"""`size-limit --json`."""

from collections.abc import Iterator

from msgspec import UNSET, Struct, UnsetType

from benchgate.formats.document import Document, convert
from benchgate.formats.model import Output
from benchgate.formats.namesakes import numbered
from benchgate.formats.results import BYTES, SECONDS, listed, measured

_FIELDS = {"name", "passed", "size", "sizeLimit", "running", "loading"}


class _Check(Struct):
    name: str
    size: float | UnsetType | None = UNSET
    running: float | UnsetType | None = UNSET
    loading: float | None = None


def read(document: Document) -> Iterator[Output]:
    for value in document.arrays_with("name"):
        if value[0].keys().isdisjoint(("size", "running")):
            continue
        keys = set().union(*(each for each in value if isinstance(each, dict)))
        # Without a limit or a time it writes only names and sizes, as any list of files has them.
        is_own = "sizeLimit" in keys or (
            keys <= _FIELDS and ("loading" in keys or keys >= {"passed", "size"})
        )
        if not (is_own or document.is_named):
            continue
        checks = convert(value, list[_Check])
        results = numbered(
            measured(check.name, unit.metric, unit, amount)
            for check in checks
            for unit, amount in ((BYTES, check.size), (SECONDS, check.running))
            if amount is not UNSET
        )
        left_out = listed("times that follow from the size", ("loading" for each in checks if each.loading))
        yield Output("size-limit", results, left_out=left_out)
