"""Checks and tidies what a client says about a run."""

import re
from collections.abc import Iterable, Mapping

from benchgate.errors import InvalidInput
from benchgate.model.identity import environment_id, machine_key, repository_name
from benchgate.model.limits import MAX_NAME_CHARACTERS, shortened_error
from benchgate.v1.records_pb2 import PAIRED_SIDE_BASE, PAIRED_SIDE_BASE_TURNS, Commit, Environment, Run

# Imported histories may label commits with versions or build numbers, so this is wider than a git hash.
_COMMIT = re.compile(r"[^\x00-\x1f\x7f]{1,128}")
_MAX_SHARDS = 4096
_MAX_LABELS = 256
# Between these, the ratio of two counts is finite.
_FEWEST_INSTRUCTIONS, _MOST_INSTRUCTIONS = 1e-30, 1e30
_MAX_SUBJECT_CHARACTERS = 300


def tidy_run(run: Run) -> None:
    revision = run.revision
    revision.repository = repository_name(revision.repository)
    if not revision.commit:
        raise InvalidInput("the run has no commit; pass --commit")
    _check_commits([revision.commit, *filter(None, [revision.base_commit, revision.head_commit])])
    if revision.pull_request < 0:
        raise InvalidInput(f"{revision.pull_request} is no pull request's number; give one from 1 up")
    branches = [revision.branch, revision.default_branch, revision.target_branch]
    ids = [
        run.run_id,
        run.batch_id,
        run.attempt_id,
        run.job_key,
        revision.diff_hash,
        run.diff_hash_after,
        revision.pipeline,
        revision.patch_id,
        revision.edit_sample.hex(),
    ]
    check_lengths("a branch, suite or id", [revision.repository, run.suite, *branches, *ids])
    check_lengths("a benchmark with a new level", run.new_levels)
    for names in (run.edits, run.same_work, run.instructions):
        check_lengths("a benchmark in turns", names)
    _check_counts(run.instructions)
    check_lengths("an unaffected benchmark", run.unaffected)
    for guess in run.guessed_directions or ():
        check_lengths("a metric with a guessed direction", [guess.metric, *guess.names])
    _check_labels("tags", run.tags)
    _check_labels("provenance", run.provenance)
    if run.HasField("shard") and not 1 <= run.shard.index <= run.shard.count <= _MAX_SHARDS:
        raise InvalidInput(
            f"shard {run.shard.index}/{run.shard.count} does not exist; "
            f"count from 1, as in 2/4, up to {_MAX_SHARDS} parts"
        )
    if run.paired_side in (PAIRED_SIDE_BASE, PAIRED_SIDE_BASE_TURNS) and not revision.base_commit:
        raise InvalidInput("the base side of a paired run must name its base commit")
    run.harness_failure = shortened_error(run.harness_failure)


def tidy_environment(environment: Environment) -> None:
    names = [environment.harness, environment.testbed, environment.machine_key]
    check_lengths("a harness, testbed or machine", [*names, *environment.machine.processor_models])
    _check_labels("context", environment.context)
    environment.machine_key = environment.machine_key or machine_key(environment.machine)
    environment.id = environment_id(environment)


def tidy_commit(commit: Commit) -> None:
    _check_commits([commit.id, *commit.parents])
    check_lengths(
        "a commit's patch id or edit sample",
        [commit.patch_id, commit.edit_sample.hex(), commit.undone_sample.hex()],
    )
    if commit.id in commit.parents:
        raise InvalidInput(f"commit {commit.id} is given as its own parent")
    if len(commit.subject) > _MAX_SUBJECT_CHARACTERS:
        # The end stays, because forges put the pull request's number there.
        commit.subject = f"{commit.subject[: _MAX_SUBJECT_CHARACTERS - 40]}…{commit.subject[-39:]}"


def check_lengths(what: str, texts: Iterable[str]) -> None:
    for text in texts or ():
        if len(text) > MAX_NAME_CHARACTERS:
            raise InvalidInput(
                f"{what} starting {text[:40]!r} has {len(text):,} characters; the limit is {MAX_NAME_CHARACTERS:,}"
            )


def _check_commits(commits: Iterable[str]) -> None:
    for commit in commits:
        if not _COMMIT.fullmatch(commit):
            raise InvalidInput(f"{commit[:60]!r} is not a commit id; give a hash, or a label on one line")


def _check_counts(instructions: Mapping[str, float]) -> None:
    for name, count in (instructions or {}).items():
        if count and not _FEWEST_INSTRUCTIONS <= count <= _MOST_INSTRUCTIONS:
            raise InvalidInput(
                f"{name[:80]!r} has {count} instructions; "
                f"give a count from {_FEWEST_INSTRUCTIONS} to {_MOST_INSTRUCTIONS}, or none"
            )


def _check_labels(what: str, labels: Mapping[str, str]) -> None:
    if len(labels) > _MAX_LABELS:
        raise InvalidInput(f"{what} has {len(labels)} entries; the limit is {_MAX_LABELS}")
    if labels:
        check_lengths(f"an entry of {what}", [*labels, *labels.values()])
