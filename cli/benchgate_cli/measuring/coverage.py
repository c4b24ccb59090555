"""Which commits this machine has measured already."""

from collections import defaultdict
from collections.abc import Sequence

from benchgate.client import Placement
from benchgate.formats.model import Output
from benchgate.model.identity import machine_key, same_context
from benchgate.v1.records_pb2 import Environment, Submission

_HOST_KEY = "host_machine_key"


def environment_of(placement: Placement, output: Output) -> Environment:
    environment = placement.environment(output)
    environment.machine_key = environment.machine_key or machine_key(environment.machine)
    return environment


def host_provenance(placement: Placement) -> dict[str, str]:
    """A harness may describe the machine in its own words, so a run that is made here also notes the host's."""
    return {_HOST_KEY: environment_of(placement, Output("", [])).machine_key}


class Coverage:
    def __init__(self, submissions: Sequence[Submission], placement: Placement, suite: str) -> None:
        self._placement = placement
        host = host_provenance(placement)[_HOST_KEY]
        made_here = [each for each in submissions if each.run.provenance.get(_HOST_KEY) == host]
        self._likely_keys = {host, *(place.machine_key for each in made_here for place in each.environments)}
        self._own: list[Environment] = []  # known for certain once the harness has run
        self._runs: dict[str, list[Submission]] = defaultdict(list)
        for each in submissions:
            is_usable = each.run.suite == suite and not each.run.harness_failure and not each.run.partial
            if is_usable and any(map(self._is_in_pool, each.environments)):
                self._runs[each.run.revision.commit].append(each)

    def learn(self, outputs: Sequence[Output]) -> None:
        self._own += [
            each for output in outputs if (each := environment_of(self._placement, output)) not in self._own
        ]

    def runs_at(self, commit: str) -> list[Submission]:
        return [each for each in self._runs[commit] if self._is_own(each)]

    def is_in_doubt(self, commit: str) -> bool:
        """Only the harness can say whether the commit's runs are this machine's."""
        is_known = self._own or self._placement.machine_key
        return not is_known and bool(self._runs[commit]) and not self.runs_at(commit)

    def _is_in_pool(self, environment: Environment) -> bool:
        has_context = self._placement.context.items() <= dict(environment.context).items()
        return has_context and environment.testbed == self._placement.testbed

    def _is_own(self, submission: Submission) -> bool:
        if self._own:
            return any(
                earlier.machine_key == own.machine_key and same_context(earlier, own)
                for earlier in submission.environments
                for own in self._own
            )
        return any(each.machine_key in self._likely_keys for each in submission.environments)
