"""Made-up results, and their upload."""

import uuid

import numpy as np

from benchgate.client import Client
from benchgate.model.paging import in_parts
from benchgate.v1.ingest_pb2 import ResultBatch, RunHeader, RunPart, SubmitRequest
from benchgate.v1.ingest_pb2_grpc import IngestServiceStub
from benchgate.v1.records_pb2 import Commit, Environment, Revision, Run
from benchgate.v1.verdict_pb2 import Comparison

_RESULTS_PER_CALL = 500_000


class Suite:
    """Timings at full precision, with 2% noise of their own and 2% shared by each run."""

    def __init__(self, series: int, samples: int = 10, seed: int = 0) -> None:
        self.repository = f"example.com/{uuid.uuid4().hex}"
        self.names = [
            f"project/module{number % 50}/bench_case_{number}[size=1024]" for number in range(series)
        ]
        self._samples = samples
        self._random = np.random.default_rng(seed)
        self.levels = self._random.lognormal(-8, 2, series)
        self.tip = ""

    def run(
        self, branch: str = "main", samples: int | None = None, imported: bool = False, commit: str = ""
    ) -> SubmitRequest:
        """The upload of a new commit on top of main."""
        commit, count = commit or uuid.uuid4().hex, len(self.names)
        samples = self._samples if samples is None else samples
        values = self.levels * self._random.lognormal(self._random.normal(0, 0.02), 0.02, count)
        base = "" if branch == "main" else self.tip
        revision = Revision(repository=self.repository, commit=commit, branch=branch, base_commit=base)
        batch = ResultBatch(environment=Environment(machine_key="box"), names=self.names, units=["s"] * count)
        if samples:
            batch.sample_counts.extend([samples] * count)
            batch.samples.extend(
                (values[:, None] * self._random.lognormal(0, 0.01, (count, samples))).ravel().tolist()
            )
        else:
            batch.values.extend(values.tolist())
        edge = Commit(id=commit, parents=[self.tip] if self.tip else [])
        self.tip = commit if branch == "main" else self.tip
        header = RunHeader(run=Run(revision=revision, imported=imported))
        return SubmitRequest(runs=[RunPart(header=header, results=[batch])], commits=[edge])

    def load(self, client: Client, commits: int) -> None:
        """Old commits without samples, and the newest with them."""
        step = max(1, _RESULTS_PER_CALL // len(self.names))
        for start in range(0, commits - 1, step):
            runs = [self.run(samples=0, imported=True) for _ in range(min(step, commits - 1 - start))]
            submit(client, *map(_joined, in_parts(runs)))
        submit(client, self.run(imported=True))


def _joined(requests: list[SubmitRequest]) -> SubmitRequest:
    return SubmitRequest.FromString(b"".join(each.SerializeToString() for each in requests))


def submit(client: Client, *requests: SubmitRequest) -> Comparison:
    with client.calling("ingest") as channel:
        IngestServiceStub(channel).Submit(iter(requests))
    return Comparison(revision=requests[0].runs[0].header.run.revision)
