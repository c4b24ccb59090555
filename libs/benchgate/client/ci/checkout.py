"""Whether a job's variables describe the commit at hand, which the job is free to change."""

from benchgate.client.ci.job import Job
from benchgate.client.git import Git


def describes(job: Job, git: Git, commit: str, default_branch: str) -> bool:
    """For a checked-out commit that the variables do not name.

    A job of main that checks out a proposal must not pass it off as main's, nor a proposal's job that
    checks out main turn the proposal green.
    """
    if job.is_proposal:
        # The job may have merged or rebased the proposal itself.
        return not _is_target_code(job, git, commit, job.target_branch or default_branch)
    if job.commit:
        return git.resolve(job.commit) == commit
    return not git.is_ahead_of_remote(commit, job.branch)


def _is_target_code(job: Job, git: Git, commit: str, target: str) -> bool:
    merged_onto = [
        each.parents[0] for each in git.describe([job.commit]) if job.is_test_merge and each.parents
    ]
    known = (*job.target_commits, job.base_commit, *merged_onto)
    return commit in known or git.is_on_line(commit, git.remote_tip(target))
