"""The alloc_tracker crate's file for an operation."""

from collections.abc import Iterator

from benchgate.formats.document import Document
from benchgate.formats.harnesses.all_the_time import per_iteration_result
from benchgate.formats.model import Output
from benchgate.formats.results import BYTES, COUNT


def read(document: Document) -> Iterator[Output]:
    for value in document.objects_with("operation"):
        if any(key.endswith(("_bytes_per_iteration", "_bytes_allocated")) for key in value):
            results = [
                per_iteration_result(value, "bytes_per_iteration", "allocated_bytes", BYTES),
                per_iteration_result(value, "allocations_per_iteration", "allocations", COUNT),
            ]
            yield Output("alloc-tracker", results)
