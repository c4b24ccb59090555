"""The documented workflows against a server, each job with no more than its own token."""

from tests.support.forge import FORK, Forge
from tests.support.github_api import GitHubApi
from tests.support.project import USUAL, go_output
from tests.support.served import serving

MAIN, PULL_REQUESTS, ACKNOWLEDGE = "submit-main", "submit-pull-requests", "acknowledge"


def test_acknowledged_change_passes_the_queue_and_main_and_a_fork_is_judged(embedded_project, tmp_path):
    def holding(role, job):
        job.server = address
        job.env["BENCHGATE_TOKEN"] = tokens[role]
        return job

    def status(role, job, **levels):
        holding(role, job).measure(**levels)
        return job.check()["status"]

    origin = embedded_project
    origin.commit()
    with serving(origin) as (_, address), GitHubApi(origin.repository.removeprefix("github.com/")) as api:
        tokens = {
            role: origin.ok("token", "create", role, "--role", role, "--repo", "*").out.strip()
            for role in (MAIN, PULL_REQUESTS, ACKNOWLEDGE)
        }
        forge = Forge(origin, api)
        assert status(MAIN, forge.job()) == "skipped"

        head = forge.push()
        assert status(PULL_REQUESTS, forge.pull_request_job(), Parse=300) == "failure"
        holding(ACKNOWLEDGE, forge.label_job()).ok("ack", "--from-github")
        assert api.state(head) == "success"
        assert status(PULL_REQUESTS, forge.merge_group_job(), Parse=300) == "success"
        origin.git("merge", "--ff-only", "refs/pull/1/merge")
        assert status(MAIN, forge.job(), Parse=300) == "success"

        head = forge.push(2, "theirs", source=FORK)
        results = go_output(USUAL | {"Parse": 300, "Sort": 900}, rng=origin.rng)
        untrusted = forge.pull_request_job(2)
        untrusted.server = "has no token for it"
        untrusted.ok("submit", "-", "--dry-run", "--bundle", tmp_path / "bundles", stdin=results)
        check = holding(PULL_REQUESTS, forge.job_after(2)).check("--from-bundle", tmp_path / "bundles")
        assert (check.named("regressed"), api.state(head)) == (["Sort"], "failure")
        holding(ACKNOWLEDGE, forge.label_job(number=2)).ok("ack", "--from-github")
        assert api.state(head) == "success"
