"""Words for where a result was measured."""

from collections.abc import Iterable

from benchgate.model.identity import COUNTERS
from benchgate.report.words import machine_name
from benchgate.v1.records_pb2 import Environment


def place_labels(environments: Iterable[Environment]) -> dict[int, str]:
    """Returns by id only what tells environments apart, with the machine's whole name if there are several."""
    environments = list(environments)
    # The machine of counted instructions is their toolchain, and their metric already tells them from the rest.
    timed = [each for each in environments if each.harness not in COUNTERS]
    named = {each.id for each in timed} if len({each.machine_key for each in timed}) > 1 else set()
    pools = [set(_pool(each)) for each in timed or environments]
    shared = set.intersection(*pools) if pools else set()
    labels = {}
    for each in environments:
        pool = " ".join(fact for fact in _pool(each) if fact and fact not in shared)
        labels[each.id] = ", ".join(filter(None, [machine_name(each) if each.id in named else "", pool]))
    return labels


def place_among(environment: Environment, others: Iterable[Environment], names_machine: bool) -> str:
    """Returns a place for a text that knows only some of a branch's environments, so it always has the testbed."""
    testbed, *context = _pool(environment)
    shared = set(context).intersection(*map(_pool, others))
    pool = " ".join(fact for fact in (testbed, *context) if fact and fact not in shared)
    return ", ".join(filter(None, [machine_name(environment) if names_machine else "", pool]))


def _pool(environment: Environment) -> list[str]:
    return [environment.testbed, *(f"{key}={value}" for key, value in sorted(environment.context.items()))]
