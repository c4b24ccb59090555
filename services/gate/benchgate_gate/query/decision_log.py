"""Lists decisions of every kind in one form, with whether each still stands."""

import time
from collections.abc import Iterable, Iterator

from benchgate.alerts.board import is_active
from benchgate.history.decisions import PlacedBlessing
from benchgate.history.journal import Journal
from benchgate.runtime.alert_responses import silence_decision
from benchgate.store.alerts import AlertRules
from benchgate.v1 import review_pb2 as pb
from benchgate.v1.records_pb2 import Blessing, Revision, Signature


def acknowledgements(journal: Journal) -> Iterator[pb.Decision]:
    kind, acknowledged = pb.DECISION_KIND_ACKNOWLEDGEMENT, journal.acknowledged
    for given in acknowledged.given:
        yield _naming(
            (each.name for each in given.changes),
            pb.Decision(
                kind=kind,
                signature=Signature(author=given.author, reason=given.reason, time=given.create_time),
                revision=given.revision,
                stands=acknowledged.left_of(given) is not None,
            ),
        )
    for each in acknowledged.withdrawals:
        yield _naming(
            each.names, pb.Decision(kind=kind, signature=each.signature, revision=each.revision, undoes=True)
        )


def about_history(journal: Journal) -> Iterator[pb.Decision]:
    """Yields the blessings and exclusions."""
    decisions = journal.decisions
    for commit, blessings in decisions.blessings.items():
        for place, each in enumerate(blessings):
            decision = pb.Decision(
                kind=pb.DECISION_KIND_BLESSING,
                signature=each.signature,
                undoes=each.withdrawn,
                stands=not each.withdrawn and _stands(each, blessings[place:]),
                revision=Revision(commit=commit),
                metric=each.metric,
                testbed=each.testbed,
            )
            yield _naming(each.names, decision)
    for exclusion in decisions.all_exclusions:
        yield pb.Decision(
            kind=pb.DECISION_KIND_EXCLUSION,
            signature=exclusion.signature,
            undoes=exclusion.restored,
            stands=not exclusion.restored
            and decisions.exclusions[exclusion.run_id, exclusion.commit] == exclusion,
            revision=Revision(commit=exclusion.commit),
            run_id=exclusion.run_id,
        )


def about_alerts(rules: AlertRules, repository: str) -> Iterator[pb.Decision]:
    """Yields the alerts' acknowledgements and the silences."""
    given, silences = rules.acknowledgements(repository), rules.silences(repository)
    logged = rules.decisions(repository)
    # Release 0.1.0 kept only what stands.
    times = {each.signature.time.ToNanoseconds() for each in logged}
    earlier = [
        *(
            pb.Decision(
                kind=pb.DECISION_KIND_ALERT_ACKNOWLEDGEMENT, signature=each, alert_id=key, teams=[team]
            )
            for (key, team), each in given.items()
        ),
        *(silence_decision(each) for each in silences.values() if is_active(each, time.time())),
    ]
    for each in logged + [each for each in earlier if each.signature.time.ToNanoseconds() not in times]:
        if each.kind == pb.DECISION_KIND_SILENCE:
            silence = silences[each.silence_id]
            each.stands = silence.signature == each.signature and is_active(silence, time.time())
        else:
            # An undo must leave alone what a team has said since.
            teams = [team for team in each.teams if given.get((each.alert_id, team)) == each.signature]
            each.stands, each.teams[:] = bool(teams), teams or list(each.teams)
        yield _naming(list(each.names), each)


def _stands(blessing: Blessing, later: Iterable[Blessing]) -> bool:
    placed = PlacedBlessing(0, blessing, tuple(PlacedBlessing(0, each) for each in later if each.withdrawn))
    return any(placed.covers(name, blessing.metric, blessing.testbed) for name in blessing.names)


def _naming(names: Iterable[str], decision: pb.Decision) -> pb.Decision:
    distinct = list(dict.fromkeys(names))
    decision.names[:], decision.name_count = distinct, len(distinct)
    return decision
