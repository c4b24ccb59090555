"""Benchmarks' versions, by which a harness such as asv says that a benchmark's own code was edited."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from benchgate.formats.model import function_of
from benchgate.model.results import group_into_runs, in_order_of_precedence
from benchgate.v1.records_pb2 import Submission

VersionRecords = Mapping[int, Mapping[str, int]]  # each `BenchmarkVersions` by its id


class Versions:
    """The versions that one commit's runs state."""

    def __init__(self, records: VersionRecords, submissions: Sequence[Submission]) -> None:
        self.of_function: dict[str, set[int]] = defaultdict(set)
        for run in group_into_runs([each for each in submissions if each.versions_id]):
            stated: dict[str, int] = {}
            for submission in reversed(in_order_of_precedence(run)):
                stated.update(records[submission.versions_id])
            for function, version in stated.items():
                self.of_function[function].add(version)

    def differs_from(self, other: "Versions", name: str) -> bool:
        """As in asv, a result without a version compares with any."""
        ours, theirs = (each.of_function.get(function_of(name)) for each in (self, other))
        return bool(ours and theirs) and ours != theirs


def edits_along(
    records: VersionRecords, commits: Iterable[tuple[int, Sequence[Submission]]]
) -> Iterator[tuple[int, Submission, list[str]]]:
    """Yields a place, a run there, and the names and patterns of what has another version than it last had.

    `commits` are places with their runs, oldest first.
    """
    last: dict[str, set[int]] = {}
    last_ids: set[int] = set()
    for place, submissions in commits:
        stating = [each for each in submissions if each.versions_id]
        ids = {each.versions_id for each in stating}
        if not ids or ids == last_ids:
            continue
        versions = Versions(records, stating).of_function
        edited = sorted(function for function, own in versions.items() if last.get(function, own) != own)
        last, last_ids = last | versions, ids
        if edited:
            yield place, stating[0], [name for function in edited for name in (function, f"{function}(*")]
