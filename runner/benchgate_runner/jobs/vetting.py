"""Which commits a runner may run. It trusts its own clone and remote, never the server."""

from benchgate.client.git import Git
from benchgate.errors import Unavailable
from benchgate.model.identity import is_branch_push, is_full_hash
from benchgate.model.patterns import matches_any
from benchgate.report.words import short_commit
from benchgate.v1.jobs_pb2 import Runner, Task
from benchgate_runner.jobs.loop import Refusal


def vet(git: Git, runner: Runner, task: Task) -> None:
    """Refuses a job whose commit this runner may not run."""
    revision = task.revision
    commits = [revision.commit, *([task.bisection.good_commit] if task.HasField("bisection") else [])]
    if not all(map(is_full_hash, commits)):
        raise Refusal("the job does not name its commits by their full hashes")
    _fetch(git)
    # A bisection runs only ancestors of its commit, so they are on the same branches.
    allowed = _allowed_branches(git, runner, revision.commit)
    commit = short_commit(revision.commit)
    if not is_branch_push(revision):
        if not allowed and not runner.takes_pull_requests:
            raise Refusal(
                f"{commit} is on no branch that {runner.name} may run; see its --allow-pull-requests"
            )
    elif not matches_any(runner.branches, revision.branch):
        raise Refusal(f"{runner.name} may not run the branch {revision.branch}; see its --allow-branch")
    elif revision.branch not in allowed:
        raise Refusal(f"{commit} is not on the branch {revision.branch}; push it first")


def may_run_base(git: Git, runner: Runner, base: str, vetted: str) -> bool:
    """Whether the base, which the server names, is an ancestor of the vetted commit or on an allowed branch."""
    return is_full_hash(base) and (
        git.is_ancestor(base, vetted) or bool(_allowed_branches(git, runner, base))
    )


def _allowed_branches(git: Git, runner: Runner, commit: str) -> set[str]:
    return {name for name in _branches_holding(git, commit) if matches_any(runner.branches, name)}


def _fetch(git: Git) -> None:
    if remote := git.remote():
        depth = ["--unshallow"] if git.is_shallow() else []
        refspec = f"+refs/heads/*:refs/remotes/{remote}/*"
        if git.run("fetch", "--quiet", "--prune", "--no-tags", *depth, "--", remote, refspec).returncode:
            # Git's own message can hold the remote's address, with a token in it.
            raise Unavailable(f"could not fetch from {remote}; try `git fetch` in {git.root}")


def _branches_holding(git: Git, commit: str) -> list[str]:
    prefix = f"refs/remotes/{git.remote()}/" if git.remote() else "refs/heads/"
    listed = git.text("for-each-ref", "--format=%(refname)", f"--contains={commit}", prefix)
    return [name.removeprefix(prefix) for name in listed.splitlines() if name != f"{prefix}HEAD"]
