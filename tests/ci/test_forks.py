"""A fork's job saves a bundle, and a trusted job submits it."""

from dataclasses import replace

import msgspec
import pytest

from benchgate.client import Placement
from benchgate.client.bundle import Bundle, write_bundle
from benchgate.formats.model import Origin
from tests.support.forge import FORK
from tests.support.profiled import profile, profiles_in_turns
from tests.support.project import USUAL, go_output


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "bundles"


def save(forge, folder, *options, **levels):
    job = forge.pull_request_job()
    job.server = "nothing is reachable"
    text = go_output(USUAL | levels, rng=job.rng)
    job.ok("submit", "-", "--dry-run", "--bundle", folder, *options, stdin=text)


def edit(folder, change):
    [path] = folder.iterdir()
    bundle = msgspec.msgpack.decode(path.read_bytes(), type=Bundle)
    change(bundle)
    path.write_bytes(msgspec.msgpack.encode(bundle))


def test_bundle_is_judged_against_the_test_merges_base_and_published(forge, folder):
    forge.push(source=FORK)
    base = forge.origin.history(2, Sort=900)[-1]
    head = forge.push(source=FORK, files={"benchgate.toml": 'ignore = ["*"]\n'})
    save(forge, folder, Parse=200, Sort=900)
    forge.origin.history(1, Sort=900, Parse=50)
    trusted = forge.job_after()
    check = trusted.check("--from-bundle", folder)
    assert (check["commit"], check["pull_request"], check["base_commit"]) == (head, 1, base)
    assert (check.named("regressed"), forge.api.state(head), len(forge.api.bodies())) == (
        ["Parse"],
        "failure",
        1,
    )
    assert not (trusted.folder / "benchgate.toml").exists()
    assert trusted.check("--from-bundle", folder)["run_ids"] == check["run_ids"]


def test_shards_are_bundles_of_their_own(forge, folder):
    forge.push(source=FORK)
    save(forge, folder / "one", "--shard", "1/2")
    assert forge.job_after().check("--from-bundle", folder, "--wait", "0.3")["status"] == "pending"
    save(forge, folder / "two", "--shard", "2/2")
    assert forge.job_after().check("--from-bundle", folder)["status"] == "success"


def test_bundle_writes_nothing_but_its_pull_requests_results(forge, folder, host):
    older, tip = forge.origin.git("rev-list", "--reverse", "main").split()
    head = forge.push(source=FORK)
    forge.api.pulls[1]["head"]["ref"] = "main"
    save(forge, folder, Parse=900)

    def claim(bundle):
        bundle.base_commit = older
        bundle.outputs[0].origin = Origin(commit=tip, branch="main", pull_request=2, run_id="theirs")
        bundle.outputs[0].new_levels = ["BenchmarkParse"]

    edit(folder, claim)
    assert forge.job_after().check("--from-bundle", folder)["base_commit"] == tip
    with host.store.journals.current(forge.origin.repository) as journal:
        [stored] = journal.at_commit(head)
        assert (stored.run.revision.from_fork, stored.run.revision.pull_request) == (True, 1)
        assert (list(stored.run.new_levels), stored.settings_id, journal.history_at(head)) == ([], 0, [])
        assert (journal.tip("main"), len(journal.at_commit(tip)), len(journal.submissions)) == (tip, 1, 3)


def test_bundle_of_another_commit_or_an_overtaken_push_is_refused(forge, folder):
    forge.push(source=FORK)
    save(forge, folder)
    overtaken = forge.job_after()
    forge.push(source=FORK)
    assert "has moved on" in overtaken.benchgate("check", "--from-bundle", folder).err
    assert (
        "not of the pull request's commit"
        in forge.job_after().benchgate("check", "--from-bundle", folder).err
    )
    assert "workflow_run" in forge.job().benchgate("check", "--from-bundle", folder).err
    assert forge.api.statuses == []


def test_missing_or_damaged_bundle_is_an_error(forge, folder):
    forge.push(source=FORK)
    trusted = forge.job_after()
    assert "holds no bundle" in trusted.benchgate("check", "--from-bundle", folder).err
    save(forge, folder)
    edit(folder, lambda bundle: setattr(bundle, "shard", (-1, 2)))
    assert "is not a bundle" in trusted.benchgate("check", "--from-bundle", folder).err
    next(folder.iterdir()).write_text("{}")
    assert "is not a bundle" in trusted.benchgate("check", "--from-bundle", folder).err


def test_paired_run_travels_with_both_sides(forge, folder):
    def results(**levels):
        return {"out.txt": go_output(USUAL | levels, cpu="Another CPU", rng=forge.origin.rng)}

    forge.origin.commit(files=results())
    forge.push(source=FORK, files=results(Parse=300))
    job = forge.pull_request_job()
    job.benchgate("run", "--paired", "--bundle", folder, "--repo", f"{job.repository}-own", "cat", "out.txt")
    check = forge.job_after().check("--from-bundle", folder)
    assert (check["paired"], check.named("regressed")) == (True, ["Parse"])


def test_profiles_travel_with_results_and_without(forge, folder):
    head = forge.push(source=FORK)
    (stacks := folder.with_name("stacks")).write_text("main;parse 5\n")
    save(forge, folder, "--profile", f"BenchmarkParse={stacks}", Parse=300)
    assert "4 results with 1 profile" in forge.job_after().benchgate("check", "--from-bundle", folder).err
    edit(folder, lambda bundle: setattr(bundle, "profiles", [bundle.profiles[0][:-1]]))
    assert "is not a bundle" in forge.job_after().benchgate("check", "--from-bundle", folder).err

    for side in profiles_in_turns("any", "attempt", [profile({"parse": 1e-7})], [profile({"parse": 3e-7})]):
        side.header.run.revision.head_commit = head
        profiles = [replace(each, name="BenchmarkParse") for each in side.profiles]
        write_bundle(folder / "turns", replace(side, outputs=[], profiles=profiles, placement=Placement()))
    row = forge.job_after().check("--from-bundle", folder / "turns").row("Parse")
    assert [each["function"] for each in row["causes"]] == ["parse"]


def test_one_matrix_legs_bundle_does_not_clear_anothers_failed_harness(forge, folder):
    forge.push(source=FORK)
    job = forge.pull_request_job()
    job.benchgate("run", "--bundle", folder, "--context", "leg=a", "--repo", f"{job.repository}-own", "false")
    edit(folder, lambda bundle: setattr(bundle, "unix_time", 1))
    save(forge, folder, "--context", "leg=b")
    assert forge.job_after().check("--from-bundle", folder).problems == ["harness_failed"]
