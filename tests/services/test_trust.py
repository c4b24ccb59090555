"""One pull request's job holds the token that all of them share. It must not reach another's check."""

import re
from contextlib import closing
from dataclasses import dataclass, replace

import pytest

from benchgate.client import Client, Credentials
from benchgate.client.jobs import JobClient
from benchgate.client.review import ReviewClient
from benchgate.model.identity import checkout_pipeline
from benchgate.store import Database
from benchgate.store.server import Server
from benchgate.store.tokens import TokenTable
from benchgate.v1 import jobs_pb2
from benchgate.v1 import tokens_pb2 as pb
from benchgate.v1.gate_pb2 import CHECK_STATUS_FAILURE
from benchgate.v1.records_pb2 import PAIRED_SIDE_BASE, PAIRED_SIDE_HEAD, Commit, Revision, Shard
from benchgate.v1.review_pb2 import ListPushesRequest
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_gate.web.server import make_app
from tests.support.cluster import Cluster, eventually
from tests.support.project import Project
from tests.support.runs import edge, new_repository, upload
from tests.support.served import served

MAIN, SHARED, ACKNOWLEDGE, RUNNER = "main", "shared", "acknowledge", "runner"
ROLES = {
    MAIN: pb.ROLE_SUBMIT_MAIN,
    SHARED: pb.ROLE_SUBMIT_PULL_REQUESTS,
    ACKNOWLEDGE: pb.ROLE_ACKNOWLEDGE,
    RUNNER: pb.ROLE_RUNNER,
}
USUAL, SLOW = {"parse": 1, "sort": 2, "hash": 3}, {"parse": 9, "sort": 2, "hash": 3}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Each token's secret is its name."""
    with Cluster(tmp_path_factory.mktemp("front")) as cluster:
        url = f"http://127.0.0.1:{cluster.start_front()}"
        with closing(Database.server(Server(url))) as database:
            database.command("CREATE DATABASE trust")
        with served(f"{url}/trust") as host:
            for name, role in ROLES.items():
                TokenTable(host.store.database).add(
                    name, pb.Token(name=name, roles=[role], repositories=["*"])
                )
            host.database_url = f"{url}/trust"
            yield host


@dataclass(frozen=True)
class Job:
    """A CI job, which tells the API what the command would."""

    address: str
    repository: str
    token: str = SHARED
    commit: str = "seven"
    number: int = 7
    pipeline: str = "honest"
    base: str = "base"

    def revision(self, **stated):
        revision = Revision(
            repository=self.repository,
            commit=self.commit,
            branch="feature",
            pull_request=self.number,
            base_commit=self.base,
        )
        if self.pipeline:
            revision.pipeline = self.pipeline
        revision.MergeFrom(Revision(**stated))
        return revision

    def client(self):
        return Client(self.address, Credentials(self.token))

    def submit(self, results, *, stated=None, commits=None, **run):
        sent = upload(self.repository, self.commit, results, **run)
        sent.header.run.revision.CopyFrom(self.revision(**stated or {}))
        with self.client() as client:
            client.submit([sent], [edge(self.commit, self.base)] if commits is None else commits)

    def submit_main(self, commit, parent=None, settings=""):
        sent = upload(self.repository, commit, USUAL)
        sent.header.settings.text = settings
        with replace(self, token=MAIN).client() as client:
            client.submit([sent], [edge(commit, parent)])

    def check(self, **options):
        with self.client() as client:
            return client.check(Comparison(revision=self.revision(**options.pop("stated", {})), **options))

    def answer(self, **options):
        report = self.check(**options)
        problems = [each.kind for each in report.summary.problems]
        return report.summary.status, problems, [(row.name, row.status, row.value) for row in report.rows]

    def acknowledge(self):
        with replace(self, token=ACKNOWLEDGE, pipeline="").client() as client:
            asked = Revision(repository=self.repository, commit=self.commit)
            client.acknowledge(Comparison(revision=asked), ["parse"], reason="worth it", author="ada")


@pytest.fixture
def job(server):
    job = Job(server.address, new_repository())
    job.submit_main("base")
    return job


@pytest.fixture
def checkout(server, tmp_path):
    project = Project.create(tmp_path / "project", server=server.address)
    project.env["BENCHGATE_TOKEN"] = MAIN
    project.history(1)
    return project


def as_job(project, token, number, branch, **variables):
    project.as_pull_request_job(number, branch)
    project.env |= {"BENCHGATE_TOKEN": token} | {f"GITHUB_{name}": text for name, text in variables.items()}
    return dict(project.env)


def meddle(other):
    """Every kind of upload that could turn a check green, red or pending."""
    for number in range(3):
        other.submit(USUAL, run_id=f"fast-{number}")
    other.submit({"sort": 90}, run_id="own")
    other.submit(USUAL, run_id="part", suite="more", shard=Shard(index=1, count=4))
    other.submit([], run_id="broken", harness_failure="it broke")
    other.submit({"hash": -1}, run_id="errored")
    other.submit(SLOW, run_id="paired-base", paired_side=PAIRED_SIDE_BASE)
    other.submit(SLOW, run_id="paired-head", paired_side=PAIRED_SIDE_HEAD)
    replace(other, commit="elsewhere").submit(USUAL, run_id="own", stated={"head_commit": other.commit})


@pytest.mark.parametrize(
    ("token", "pipelines", "results"),
    [
        (MAIN, ("", ""), SLOW),
        (MAIN, ("honest", "honest"), USUAL),
        (SHARED, ("honest", "other"), SLOW),
        (SHARED, ("honest", ""), USUAL),
    ],
)
def test_other_jobs_uploads_change_nothing(job, token, pipelines, results):
    honest, other = replace(job, token=token, pipeline=pipelines[0]), replace(job, pipeline=pipelines[1])
    other.submit({"parse": 0.5}, run_id="own")  # the id is taken before the honest job gets there
    honest.submit(results, run_id="own")
    before = honest.answer()
    assert (honest.check().passes, len(before[2])) == (results is USUAL, 3)
    assert min(value for _, _, value in before[2]) > 0.9
    meddle(other)
    assert honest.answer() == honest.answer(run_ids=["own"]) == before


def test_a_job_in_ci_is_judged_by_its_own_pipeline_whose_shards_it_waits_for(checkout):
    checkout.switch("feature", "main")
    checkout.commit()
    first = as_job(checkout, SHARED, 7, "feature")
    checkout.measure("--shard", "1/2", only=["Parse", "Render"], Parse=900)
    as_job(checkout, SHARED, 7, "feature")
    checkout.measure("--shard", "2/2", only=["Sort", "Hash"])
    for number in range(3):
        checkout.measure("--run-id", f"fast-{number}")

    checkout.env = first | {"GITHUB_JOB": "check"}
    assert checkout.check("--wait", 0)["status"] == "pending"
    checkout.env = first
    checkout.measure("--shard", "2/2", only=["Sort", "Hash"])
    checkout.env = first | {"GITHUB_JOB": "check"}
    check = checkout.check()
    assert (check["status"], check.named("regressed"), len(check["run_ids"])) == ("failure", ["Parse"], 1)


def test_a_required_suite_may_come_from_another_pipeline(job):
    job.submit_main("newer", "base", settings='required_suites = ["quick", "long"]')
    job.submit(USUAL, suite="quick")
    replace(job, pipeline="nightly").submit({"load": 1}, suite="long")
    replace(job, pipeline="other").submit([], suite="quick", harness_failure="it broke")
    report = job.check()
    assert (report.passes, len(report.rows)) == (True, 4)


def test_a_trusted_run_on_another_machine_does_not_hide_the_jobs_own(job):
    laptop = upload(job.repository, job.commit, USUAL, branch="feature")
    with replace(job, token=MAIN).client() as client:
        client.submit([replace(laptop, placement=replace(laptop.placement, machine_key="laptop"))])
    job.submit(SLOW)
    assert job.check().summary.coverage.blocking == 1


def test_a_run_of_another_commit_does_not_answer_for_a_job_or_for_main(job):
    stated = {"head_commit": job.commit, "branch": "main"}
    replace(job, commit="elsewhere", pipeline="other").submit(USUAL, stated=stated)
    assert job.check().rows == []
    replace(job, pipeline="other").submit(USUAL, stated={"branch": "main"})
    on_main = replace(job, token=MAIN, number=0, base="")
    assert on_main.check(stated={"branch": "main", "default_branch": "main"}).rows == []


def test_a_run_at_the_pushed_commit_does_not_hide_its_trusted_test_merge(job):
    job = replace(job, pipeline="")
    replace(job, token=MAIN, commit="merge").submit(SLOW, stated={"head_commit": job.commit})
    job.submit(USUAL)
    assert replace(job, token=MAIN).check().summary.coverage.blocking == 1


def test_a_named_baseline_run_cannot_be_joined(job):
    job = replace(job, pipeline="")
    replace(job, token=MAIN, commit="before", number=0).submit(USUAL, run_id="before")
    replace(job, token=MAIN).submit(SLOW)
    replace(job, commit="elsewhere").submit(SLOW, run_id="before")
    assert job.check(baseline_run_ids=["before"]).summary.revision.base_commit == "before"


@pytest.mark.parametrize("token", [SHARED, MAIN])
def test_false_ancestry_of_mains_unmeasured_tip_reaches_no_other_check(checkout, token):
    tip = checkout.commit()

    def lie():
        with Client(checkout.server, Credentials(SHARED)) as client:
            client.record_commits(checkout.repository, [Commit(id=tip)])
            client.submit([upload(checkout.repository, "own", USUAL, "own")], [edge("own", tip), edge(tip)])

    lie()
    checkout.switch("feature", "main")
    checkout.commit()
    as_job(checkout, token, 7, "feature")
    checkout.measure(Parse=900)
    lie()
    assert checkout.check().named("regressed") == ["Parse"]
    # A maintainer's token sends no ancestry, and goes by the job's.
    checkout.env = {"BENCHGATE_TOKEN": ACKNOWLEDGE}
    assert checkout.ok("ack", "BenchmarkParse", "--reason", "fine", "--json").json["status"] == "success"


def test_claimed_ancestry_fills_no_gap_in_mains_history(job, server):
    replace(job, pipeline="").submit(USUAL, commits=[edge("gap", "false"), edge(job.commit, "gap")])
    job.submit_main("tip", "gap")
    with server.store.journals.current(job.repository) as journal:
        assert journal.graph.line("tip") == ["tip", "gap"]


def test_an_acknowledgement_is_not_lent_to_another_change_or_used_up(job):
    job = replace(job, token=MAIN, pipeline="")
    job.submit(SLOW)
    job.acknowledge()
    eight = replace(job, commit="eight", number=8)
    eight.submit(SLOW)
    replace(eight, token=SHARED, number=7).submit(SLOW)
    assert not eight.check().passes

    job.submit_main("newer", "base")
    replace(job, token=SHARED, commit="newer").submit(USUAL)
    rebased = replace(job, commit="rebased", base="newer")
    rebased.submit(SLOW)
    assert rebased.check().passes


def test_an_acknowledged_change_is_followed_through_a_rebase_merge(job):
    def commit(name, parent, patch):
        return Commit(id=name, parents=[parent], patch_id=patch)

    job.submit(SLOW, commits=[commit("first", "base", "a"), commit(job.commit, "first", "b")])
    job.acknowledge()
    landed = [commit("first again", "base", "a"), commit("tip", "first again", "b")]
    with replace(job, token=MAIN).client() as client:
        client.submit([upload(job.repository, "tip", SLOW)], landed)
        report = client.check(Comparison(revision=Revision(repository=job.repository, commit="tip")))
    assert (report.passes, report.summary.coverage.acknowledged) == (True, 1)


def test_runs_passed_off_as_a_merged_change_excuse_nobody(job):
    merged = Commit(id="tip", parents=["base"], subject="Tidy up (#3)", patch_id="tidy")
    honest = replace(job, token=MAIN, base="tip", pipeline="")
    honest.submit(SLOW, commits=[merged, edge(job.commit, "tip")])
    replace(job, commit="three", number=3, pipeline="").submit(SLOW, stated={"patch_id": "tidy"})
    assert honest.check().summary.coverage.blocking == 1


def test_a_runner_takes_trusted_jobs_first_and_its_runs_are_not_outvoted(job):
    job = replace(job, pipeline="", commit="a" * 40)
    for each in (job, replace(job, token=MAIN, commit="b" * 40)):
        request = jobs_pb2.EnqueueJobRequest(request_id=each.token)
        request.header.run.revision.CopyFrom(each.revision())
        with each.client() as client:
            JobClient(client).enqueue(request)
    runner = jobs_pb2.Runner(repository=job.repository, name="box", takes_pull_requests=True)
    with replace(job, token=RUNNER).client() as client:
        first, second = (
            JobClient(client).lease(jobs_pb2.LeaseJobRequest(runner=runner, lease_id=name, lease_seconds=60))
            for name in ("one", "two")
        )
        assert first.job.task.revision.commit == "b" * 40
        measured = upload(job.repository, job.commit, SLOW, run_id="own")
        measured.header.run.revision.CopyFrom(second.job.task.revision)
        client.submit([measured])
    job.submit(USUAL, run_id="own")
    job.submit([], harness_failure="it broke")
    report = job.check()
    assert (report.summary.coverage.blocking, list(report.summary.problems)) == (1, [])


def test_the_dashboards_keep_the_answer_that_the_changes_own_job_got(job, server):
    def answers():
        query = "SELECT variant, status FROM latest_checks WHERE repository = {repository:String}"
        return dict(server.store.database.rows(query, repository=job.repository))

    job.submit(SLOW)
    job.check()
    other = replace(job, pipeline="other")
    other.submit(USUAL)
    assert other.check().passes
    replace(job, base="nowhere").check()
    # Answers are copied in the background, in order.
    job.check(baseline="BASELINE_SELECTOR_PARENT")
    eventually(lambda: b"baseline=parent" in answers())
    assert answers()[b""] == b"failure"


def test_without_a_known_ci_a_checkout_takes_only_the_parts_that_it_lacks(server):
    repository = new_repository()
    with Client(server.address, Credentials(MAIN)) as client:
        client.submit([upload(repository, "base", USUAL)], [edge("base")])

    def send(checkout, seconds, **run):
        job = Job(server.address, repository, pipeline=checkout_pipeline("host", checkout))
        made = upload(repository, job.commit, seconds, **run)
        made.header.run.revision.CopyFrom(job.revision())
        with job.client() as client:
            client.submit([made], [edge(job.commit, "base")])
            return client.check(Comparison(revision=job.revision()), wait_seconds=30)

    for number in range(3):
        send("other", {"parse": 1}, run_id=f"fast{number}", shard=Shard(index=1, count=2))
    send("other", {"parse": 1}, run_id="late", suite="zz", shard=Shard(index=1, count=9))
    send("second shard", {"sort": 2, "hash": 3}, shard=Shard(index=2, count=2))
    report = send("own", {"parse": 9}, shard=Shard(index=1, count=2))
    assert {row.name: row.value for row in report.rows} == SLOW
    assert not report.summary.problems


def test_an_asker_without_runs_goes_by_the_first_pipeline(server):
    repository = new_repository()
    with Client(server.address, Credentials(MAIN)) as client:
        client.submit([upload(repository, "base", USUAL)], [edge("base")])
    for number, (pipeline, seconds) in enumerate([("first", SLOW), *[("stranger", USUAL)] * 3]):
        job = Job(server.address, repository, pipeline=pipeline, base="tip")
        made = upload(repository, job.commit, seconds, run_id=str(number))
        made.header.run.revision.CopyFrom(job.revision())
        with job.client() as client:
            client.submit(
                [made], [edge(job.commit, "tip"), Commit(id="tip") if number else edge("tip", "base")]
            )
    with Client(server.address, Credentials(ACKNOWLEDGE)) as client:
        report = client.check(Comparison(revision=replace(job, pipeline="").revision()))
    assert (report.rows[0].value, report.rows[0].baseline) == (9, 1)


def test_no_chosen_option_replaces_the_answer_that_a_job_was_given(job):
    job.submit(SLOW)
    replace(job, commit="other", number=8).submit(SLOW, run_id="slow")
    job.check(check_name="benchgate")
    assert job.check(check_name="benchgate", baseline_run_ids=["slow"]).passes
    with job.client() as client:
        asked = ListPushesRequest(repository=job.repository, commit=job.commit)
        assert ReviewClient(client).pushes(asked).pushes[0].answer.status == CHECK_STATUS_FAILURE


def test_sessions_and_answers_hold_across_two_gates(server, job):
    job.submit(SLOW)
    job.check(check_name="benchgate")
    cookies = {}

    def ask(gate, address, **form):
        headers = {"Cookie": "; ".join(map("=".join, cookies.items()))}
        answer = gate.open(address, method="POST" if form else "GET", data=form, headers=headers)
        cookies.update(each.split(";")[0].split("=") for each in answer.headers.getlist("Set-Cookie"))
        return answer

    def fields(page):
        return dict(re.findall(r'<input type="\w+" name="(\w+)" value="([^"]*)"', page.text))

    own, check = f"?repository={job.repository}", f"check?repository={job.repository}&commit={job.commit}"
    with served(server.database_url) as second:
        one, other = (make_app(host).test_client(use_cookies=False) for host in (server, second))
        for token, status in ((SHARED, 403), (ACKNOWLEDGE, 303)):
            ask(one, "/sign-in", **fields(ask(other, "/sign-in")), token=token)
            page = ask(other, check)
            assert ("Blocks the merge" in page.text, "Acknowledge<" in page.text) == (True, status == 303)
            form = fields(page) | {"name": "parse", "reason": "worth it"}
            assert ask(other, f"/acknowledge{own}&commit={job.commit}", **form).status_code == status
        page = ask(one, check)
        assert "Does not block the merge" in page.text
        ask(one, f"/undo{own}", **fields(page), reason="no")  # the answer that this gate gave last
        assert "Blocks the merge" in ask(one, check).text
        copied = dict(cookies)
        ask(one, "/sign-out", **fields(page))
        cookies.update(copied)
        assert ask(other, check).status_code == 401
