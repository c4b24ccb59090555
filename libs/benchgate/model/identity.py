"""What makes two repositories, machines, environments, series or runs the same one.

The hashes are stored, so changing what goes into one cuts every history in two.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from benchgate.errors import InvalidInput
from benchgate.v1.records_pb2 import (
    PAIRED_SIDE_BASE_TURNS,
    PAIRED_SIDE_HEAD_TURNS,
    Environment,
    JournalEntry,
    Machine,
    Revision,
    Run,
    Submission,
)

UNKNOWN_MACHINE = "unknown"
# What stands for the harness of the instructions that `benchgate run --count` adds. The two count differently.
CALLGRIND, HARDWARE = COUNTERS = "benchgate-callgrind", "benchgate-hardware"
TIMED, SIZES = "benchgate-time", "benchgate-size"  # the harnesses of `run --time` and `run --size`

# A branch of GitHub's merge queue: its target, pull request and base.
QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(.+)/pr-([0-9]{1,18})-([0-9a-f]+)")

# The address of an https or ssh remote, or scp's `user@host:path`. Credentials and ports are dropped.
_REMOTE = re.compile(r"(?:\w[\w+]*://(?:[^/]*@)?([^/:]*)(?::\d*)?/|(?:[^/]*@)?([^/:]{2,}):)(.*)")
_CLOCK_SPEED = re.compile(r"(@\s*)?\d+(\.\d+)?\s*[GM]Hz", re.IGNORECASE)
_BASIS_MARK = ":"
_CHECKOUT = "checkout-"
_PLATFORM_KEYS = ("os", "arch")


def hash64(*parts: str | bytes) -> int:
    return int.from_bytes(_digest(parts).digest(), "little")


def hash64_with_long_text(parts: Iterable[memoryview], text: Callable[[], Iterable[str]]) -> int:
    """Returns `hash64(*parts, "".join(text()))`, without holding that text."""
    digest = _digest(parts)
    digest.update(sum(len(piece.encode()) for piece in text()).to_bytes(8, "little"))
    for piece in text():
        digest.update(piece.encode())
    return int.from_bytes(digest.digest(), "little")


def _digest(parts: Iterable[str | bytes | memoryview]) -> hashlib.blake2b:
    digest = hashlib.blake2b(digest_size=8)
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8, "little"))
        digest.update(data)
    return digest


def repository_name(spelling: str) -> str:
    """Returns `host/path` for any spelling of a remote, in lower case, since forges ignore case."""
    name = spelling.strip()
    if remote := _REMOTE.fullmatch(name):
        name = f"{remote[1] or remote[2] or ''}/{remote[3].lstrip('/')}"
    name = name.lower().rstrip("/").removesuffix(".git").rstrip("/")
    if not name:
        raise InvalidInput("the repository is not named; pass --repo")
    return name


def is_branch_push(push: Revision) -> bool:
    """Returns whether it is a branch's own commit, as opposed to a proposal for it or uncommitted work."""
    return bool(push.branch) and not (
        push.pull_request or push.merge_queue or push.from_fork or push.diff_hash
    )


def describe_change(revision: Revision) -> str:
    """Returns the pull request's number, else the branch, else the commit."""
    if revision.pull_request:
        return f"#{revision.pull_request}"
    return revision.branch if has_own_branch(revision) else revision.commit[:10]


def has_own_branch(revision: Revision) -> bool:
    # The default branch is nobody's change, and a fork's branch names are not this repository's.
    return bool(revision.branch) and revision.branch != revision.default_branch and not revision.from_fork


def checkout_pipeline(host: str, checkout: object) -> str:
    """Returns what stands for a CI pipeline's id where the CI system is unknown."""
    return f"{_CHECKOUT}{hash64(host, str(checkout)):016x}"


def is_checkout(pipeline: str) -> bool:
    return pipeline.startswith(_CHECKOUT)


def machine_key(machine: Machine) -> str:
    if not machine.processor_models and not machine.processor_count:
        return UNKNOWN_MACHINE
    models = sorted({" ".join(_CLOCK_SPEED.sub("", model).split()) for model in machine.processor_models})
    return f"{hash64(*models, str(machine.processor_count), str(machine.memory_regions or 1)):016x}"


def environment_id(environment: Environment) -> int:
    context = [text for pair in sorted(environment.context.items()) for text in pair]
    return hash64(environment.harness, environment.testbed, environment.machine_key, *context)


def harness_on_basis(harness: str, basis: str) -> str:
    """Returns an environment's harness, such as "vitest:median", which keeps medians apart from means."""
    return f"{harness}{_BASIS_MARK}{basis}" if basis and _BASIS_MARK not in harness else harness


def series_id(
    repository: str, environment: int, name: str, metric: str, unit: str, lower_is_better: bool
) -> int:
    return hash64(repository, str(environment), name, metric, unit, "lower" if lower_is_better else "higher")


def pool_of(environment: Environment) -> tuple[str, ...]:
    """Returns the leg of a CI matrix: the testbed and context, which a pool's machines and a suite's shards share."""
    # A Conbench result brings a context of its own, so there it tells benchmarks apart, not jobs.
    is_conbench = environment.harness.partition(_BASIS_MARK)[0] == "conbench"
    keys = _PLATFORM_KEYS if is_conbench else sorted(environment.context)
    return (environment.testbed, *(f"{key}={environment.context.get(key, '')}" for key in keys))


def same_context(earlier: Environment, later: Environment) -> bool:
    """Returns whether at most the machine differs. An imported file may not state its harness or platform."""
    context = {
        key: value
        for key, value in later.context.items()
        if key in earlier.context or key not in _PLATFORM_KEYS
    }
    (harness, _, basis), (later_harness, _, later_basis) = (
        each.harness.partition(_BASIS_MARK) for each in (earlier, later)
    )
    return (
        harness in ("", later_harness)
        and basis == later_basis
        and earlier.testbed == later.testbed
        and dict(earlier.context) == context
    )


def comparable(earlier: Environment, later: Environment) -> bool:
    """Returns whether results of the two environments belong to one series."""
    return earlier.id == later.id or (
        earlier.machine_key == later.machine_key and same_context(earlier, later)
    )


class _Change(Protocol):
    """A revision or a CI job."""

    @property
    def pull_request(self) -> int: ...
    @property
    def merge_queue(self) -> bool: ...
    @property
    def from_fork(self) -> bool: ...


def is_proposal(change: _Change) -> bool:
    """Returns whether the change is yet to be merged: a pull request, a merge queue's entry or a fork's commit."""
    return bool(change.pull_request or change.merge_queue or change.from_fork)


def is_full_hash(commit: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit))


def is_turns(run: Run) -> bool:
    """Returns whether the run is one side of benchmarks that were measured singly, in short turns."""
    return run.paired_side in (PAIRED_SIDE_HEAD_TURNS, PAIRED_SIDE_BASE_TURNS)


def has_only_profiles(submission: Submission) -> bool:
    """Returns whether the upload explains a measurement, and is none itself."""
    return bool(submission.profiles) and not submission.environments


def group_into_runs(submissions: Sequence[Submission]) -> list[list[Submission]]:
    """Groups one commit's submissions by run, keeping their order."""
    runs: dict[tuple[object, ...], list[Submission]] = {}
    for submission in submissions:
        runs.setdefault(run_key(submission), []).append(submission)
    return list(runs.values())


def entry_id(entry: JournalEntry) -> int:
    return entry.submission.id or hash64(entry.SerializeToString(deterministic=True))


def run_key(submission: Submission) -> tuple[object, ...]:
    # Nobody joins or collides with a more trusted run, or with another pull request's, by guessing its id.
    run, revision = submission.run, submission.run.revision
    sender = (run.untrusted, revision.pull_request, revision.pipeline) if revision.from_fork else None
    return (run.run_id, revision.commit, revision.diff_hash, sender, run.paired_side)


def in_order_of_precedence(run: Sequence[Submission]) -> list[Submission]:
    """Returns a run's uploads with the newest overwrite first, else the first upload, so that readers agree."""
    return [each for each in reversed(run) if each.overwrites] + [each for each in run if not each.overwrites]
