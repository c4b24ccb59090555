"""The stored verdicts that one answer rests on: its own, and those of acknowledged changes that it holds."""

from collections import defaultdict

from benchgate.history.journal import Journal
from benchgate.history.plan import Plan, make_plan
from benchgate.store import Store
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import Comparison, Row, Verdict


class Verdicts:
    def __init__(self, store: Store, journal: Journal) -> None:
        self._store = store
        self._journal = journal
        self._rows: dict[str, dict[str, list[Row]]] = {}  # by commit and benchmark
        self.missing: dict[str, Comparison] = {}  # by fingerprint; analysis has yet to judge these

    def of(self, comparison: Comparison) -> tuple[Plan, Verdict | None]:
        plan = make_plan(self._journal, comparison)
        if not plan.candidate:
            return plan, None
        verdict = self._store.verdicts.get(self._journal.repository, plan.fingerprint)
        if verdict is None:
            self.missing[plan.fingerprint] = comparison
        return plan, verdict

    def rows_of(self, push: Revision, name: str) -> list[Row]:
        if push.commit not in self._rows:
            self._rows[push.commit] = defaultdict(list)
            _, verdict = self.of(Comparison(revision=push))
            for row in verdict.rows if verdict else ():
                self._rows[push.commit][row.name].append(row)
        return self._rows[push.commit][name]
