"""What a journal entry is looked up by. It is stored beside the entry, which is read only when it is needed.

A journal has two entries for each commit and a check needs a few hundred of them. So the summaries of uploads and
commits are records of a fixed width, which become columns without a Python object for each. Names are hashed to keys.
Summaries are stored, so a new layout or meaning needs a new kind, in place of the old one.
"""

import struct
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import lru_cache
from hashlib import blake2b
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from benchgate.model.identity import has_only_profiles, is_branch_push, is_turns, run_key
from benchgate.v1.records_pb2 import PAIRED_SIDE_BASE, Ancestry, Commit, JournalEntry, Submission

FALLBACK_DEFAULT_BRANCH = "main"
Lane = tuple[tuple[int, ...], str, int, bool]  # environments, suite, shard, and whether it is partial


class Kind(IntEnum):
    """A summary's first byte. Release 0.1.0 wrote JSON."""

    MARKER = 1
    EDGE = 2
    CLAIM = 3
    WHOLE = 4  # the entry follows, since settings and decisions are few and all needed


MARKER = np.dtype(
    [
        ("time", "<i8"),  # when it was stored, in Unix nanoseconds
        ("commit", "<u8"),
        ("run_id", "<u8"),
        ("run", "<u8"),  # see `run_key`
        ("lane", "<u8"),
        ("branch", "<u8"),
        ("target_branch", "<u8"),
        ("head_commit", "<u8"),
        ("pull_request", "<u8"),
        ("base", "<u8"),  # see `base_key`; 0 for the default branch's own runs
        ("versions_id", "<u8"),
        ("is_history", "?"),  # it can stand for its commit as an ancestor
        ("is_turns", "?"),  # one side of turns that have results, from a sender whose runs would be history
        ("is_revision", "?"),  # a live run of a commit for its own sake: no edits, import or side of a check
        ("is_branch_push", "?"),
        ("is_imported", "?"),
        ("is_sharded", "?"),
        ("from_fork", "?"),
        ("merge_queue", "?"),
        ("overwrites", "?"),
        ("has_settings", "?"),
        ("has_new_levels", "?"),
        ("authority", "u1"),  # on the default branch's name; 0 for none
    ]
)
EDGE = np.dtype(
    [
        ("commit", "<u8"),
        ("first_parent", "<u8"),
        ("second_parent", "<u8"),
        ("authority", "<i8"),  # among records of one commit: git's word, then an imported file's latest guess
        ("parent_count", "u1"),  # up to 3
        ("name", "S64"),  # empty if it does not fit
    ]
)
CLAIM = np.dtype([("time", "<i8"), ("commit", "<u8")])
ANY_COMMIT = 1  # the key of a claim for several
FROM_GIT = 2**62  # the authority of a commit that was not guessed


@lru_cache(maxsize=1 << 14)  # a line's commits are asked about again and again
def key_of(name: str) -> int:
    """Returns the 64-bit hash by which a name is looked up, or 0 for no name."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), "little") if name else 0


def keys_of(names: Iterable[str]) -> NDArray[np.uint64]:
    return np.fromiter(map(key_of, names), np.uint64)


def base_key(commit: str) -> int:
    """Returns the key of the changes that have this base commit, or with "" of those that state none."""
    return key_of(commit) or 1


def number_key(pull_request: int) -> int:
    return pull_request % 2**64


def store_order(submission: Submission) -> tuple[int, int]:
    time = submission.store_time
    return (time.seconds * 10**9 + time.nanos, submission.id)


def lane_of(submission: Submission) -> Lane:
    """Returns the upload's lane, which the uploads of one CI job share from commit to commit."""
    run = submission.run
    return (tuple([each.id for each in submission.environments[:]]), run.suite, run.shard.index, run.partial)


def summary_of(entry: JournalEntry) -> bytes:
    match entry.WhichOneof("record"):
        case "submission":
            return _pack_marker(_marker(entry.submission))
        case "commit" if not entry.commit.untrusted:
            return _pack_edge(_edge(entry.commit))
        case "ancestry":
            return _pack_claim(_claim(entry.ancestry))
    return bytes([Kind.WHOLE]) + entry.SerializeToString(deterministic=True)


def _packer(kind: Kind, layout: np.dtype) -> Callable[[dict[str, object]], bytes]:
    """Returns what writes one record's fields in this layout, in a third of the time that NumPy takes."""
    codes = {"<i8": "q", "<u8": "Q", "|u1": "B", "|b1": "?", "|S64": "64s"}
    names = layout.names or ()
    pack, values = (
        struct.Struct("<B" + "".join(codes[layout[name].str] for name in names)).pack,
        itemgetter(*names),
    )
    return lambda fields: pack(kind, *values(fields))


_pack_marker, _pack_edge, _pack_claim = (
    _packer(Kind.MARKER, MARKER),
    _packer(Kind.EDGE, EDGE),
    _packer(Kind.CLAIM, CLAIM),
)


def _marker(submission: Submission) -> dict[str, object]:
    run = submission.run
    revision = run.revision
    branch, default_branch, from_fork = revision.branch, revision.default_branch, revision.from_fork
    is_clean, is_push, in_turns = not revision.diff_hash, is_branch_push(revision), is_turns(run)
    is_for_its_check = in_turns or run.paired_side == PAIRED_SIDE_BASE
    is_change = revision.base_commit or branch != (default_branch or FALLBACK_DEFAULT_BRANCH)
    return {
        "time": _clamped(store_order(submission)[0]),
        "commit": key_of(revision.commit),
        "run_id": key_of(run.run_id),
        "run": key_of(ascii(run_key(submission))),  # `repr` depends on Python's version of Unicode
        "lane": key_of(ascii(lane_of(submission))),
        "branch": key_of(branch),
        "target_branch": key_of(revision.target_branch),
        "head_commit": key_of(revision.head_commit),
        "pull_request": number_key(revision.pull_request),
        "base": base_key(revision.base_commit) if is_change else 0,
        "versions_id": submission.versions_id,
        "is_history": is_clean and not (from_fork or is_for_its_check),
        "is_turns": is_clean and in_turns and not (from_fork or has_only_profiles(submission)),
        "is_revision": is_clean and not (is_for_its_check or run.imported),
        "is_branch_push": is_push,
        "is_imported": run.imported,
        "is_sharded": run.shard.count > 1,
        "from_fork": from_fork,
        "merge_queue": revision.merge_queue,
        "overwrites": submission.overwrites,
        "has_settings": bool(submission.settings_id),
        "has_new_levels": bool(run.new_levels),
        "authority": 0 if from_fork or not default_branch else 1 + (is_push and branch == default_branch),
    }


def _edge(commit: Commit) -> dict[str, object]:
    parents, name = commit.parents[:], commit.id.encode()
    first, second, *_ = (*parents, "", "")
    return {
        "commit": key_of(commit.id),
        "first_parent": key_of(first),
        "second_parent": key_of(second),
        "authority": 1 + 2 * commit.generation + bool(parents) if commit.inferred else FROM_GIT,
        "parent_count": min(len(parents), 3),
        "name": name if len(name) <= EDGE["name"].itemsize and b"\0" not in name else b"",
    }


def _claim(ancestry: Ancestry) -> dict[str, object]:
    commit = key_of(ancestry.commits[0]) if len(ancestry.commits) == 1 else ANY_COMMIT
    return {"time": _clamped(ancestry.store_time.ToNanoseconds()), "commit": commit}


def _clamped(nanoseconds: int) -> int:
    return max(min(nanoseconds, 2**63 - 1), -(2**63))
