"""Chooses what to take back of a change's acknowledgements."""

from collections.abc import Iterable

from benchgate.errors import InvalidInput
from benchgate.model.identity import describe_change, has_own_branch
from benchgate.model.patterns import select
from benchgate.v1.gate_pb2 import WithdrawRequest
from benchgate.v1.records_pb2 import Acknowledgement, Revision, Withdrawal

_NAMES_SHOWN = 5


def is_same_change(one: Revision, other: Revision) -> bool:
    """Returns whether two pushes share their pull request or, where one has no number, their branch or commit."""
    if one.pull_request and other.pull_request:
        return one.pull_request == other.pull_request
    is_same_branch = one.branch == other.branch and has_own_branch(one) and has_own_branch(other)
    return is_same_branch or bool({one.commit, one.head_commit} & {other.commit, other.head_commit} - {""})


def withdrawals(request: WithdrawRequest, standing: Iterable[Acknowledgement]) -> list[Withdrawal]:
    """Returns a withdrawal for each of the change's acknowledgements that has a benchmark which is named."""
    if not request.names:
        raise InvalidInput("name the benchmarks whose acknowledgement is taken back, or '*' for all")
    own = [
        each
        for each in standing
        if is_same_change(each.revision, request.revision)
        if not request.HasField("given_time") or each.create_time == request.given_time
    ]
    change = describe_change(request.revision)
    if not own:
        raise InvalidInput(f"{change} has no such acknowledgement, or it has been taken back already")
    names = {each.name for given in own for each in given.changes}
    chosen: set[str] = set()
    for wanted in request.names:
        if not (found := select(wanted, names)):
            known = ", ".join(sorted(names)[:_NAMES_SHOWN])
            raise InvalidInput(
                f"{wanted!r} matches nothing that is acknowledged for {change}; those include {known}"
            )
        chosen |= found
    return [
        Withdrawal(
            given_time=given.create_time,
            revision=given.revision,
            names=sorted(taken),
            signature=request.signature,
        )
        for given in own
        if (taken := chosen & {each.name for each in given.changes})
    ]
