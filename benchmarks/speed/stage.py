"""A real server, made-up results, and a way to print figures."""

import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from benchgate.client import Client
from benchgate.parts import in_parts
from benchgate.v1.ingest_pb2 import ResultBatch, RunHeader, RunPart, SubmitRequest
from benchgate.v1.ingest_pb2_grpc import IngestServiceStub
from benchgate.v1.records_pb2 import Commit, Environment, Revision, Run
from benchgate.v1.verdict_pb2 import Comparison

BENCHGATE = str(Path(sys.executable).with_name("benchgate"))
_RESULTS_PER_CALL = 500_000
# A child's peak memory starts at its parent's size, so a small process has to be the parent.
_STARTER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def show(work: str, figure: str, beside: str = "") -> None:
    print(f"{work:<66} {figure:>14}   {beside}", flush=True)


def show_times(work: str, times: list[float], more: str = "") -> None:
    show(work, duration(median(times)), f"worst {duration(max(times))}{more}")


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def duration(taken: float) -> str:
    return f"{taken * 1000:.0f} ms" if taken < 1 else f"{taken:.2f} s"


@dataclass
class Server:
    client: Client
    address: str
    process: psutil.Process

    def peak_memory(self) -> str:
        status = Path(f"/proc/{self.process.pid}/status")
        if not status.exists():
            return f"{self.process.memory_info().rss >> 20} MB"
        return f"{int(status.read_text().partition('VmHWM:')[2].split()[0]) >> 10} MB"

    def settle(self) -> None:
        """Waits for analysis and merges that earlier work started."""
        while self.process.cpu_percent(0.5) > 10:
            pass


@contextmanager
def serving(folder: Path, **variables: str) -> Iterator[Server]:
    serve = [BENCHGATE, "serve", "--listen", "127.0.0.1:0", "--data", str(folder)]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, env=os.environ | variables) as process:
        try:
            assert process.stdout
            address = process.stdout.readline().split()[-1]
            with Client(address) as client:
                yield Server(client, address, psutil.Process(process.pid))
        finally:
            process.terminate()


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

    def run(self, branch: str = "main", samples: int | None = None, imported: bool = False) -> SubmitRequest:
        """The upload of a new commit on top of main."""
        commit, count = uuid.uuid4().hex, len(self.names)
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


def verdict_times(client: Client, suite: Suite, count: int) -> list[float]:
    """For each of so many new pull requests, the seconds from its stored run to its verdict."""
    comparisons = (submit(client, suite.run("feature")) for _ in range(count))
    return [seconds(partial(client.check, each)) for each in comparisons]


def command(folder: Path, *words: object) -> tuple[float, str]:
    """Runs benchgate as users do, and gives its seconds and its peak memory."""
    starter = [sys.executable, "-S", "-c", _STARTER, BENCHGATE, *map(str, words)]
    done = subprocess.run(starter, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    taken, kilobytes = done.stdout.split()
    return float(taken), f"peak {int(kilobytes) >> 10} MB"


def show_command(work: str, run: Callable[[], tuple[float, str]], repeats: int = 1, beside: str = "") -> None:
    """The median of so many runs of a `command`."""
    taken, memory = sorted(run() for _ in range(repeats))[repeats // 2]
    show(work, duration(taken), "; ".join(filter(None, [beside, memory])))
