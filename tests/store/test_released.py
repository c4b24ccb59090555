"""What each release stored still opens and means the same, and the program that its docs showed still runs.

`python -m tests.store.test_released` writes three files of the present release into released/: its data folder, a
backup of that, and the Python example of its docs. Those of a release that is there stay.
"""

import os
import random
import re
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchgate import __version__
from tests.support.project import Project, go_output
from tests.support.served import served, serving

RELEASED = Path(__file__).with_name("released")
RELEASES = sorted({each.stem for each in RELEASED.glob("*.zip")} | {__version__})
REPOSITORY = ("--repo", "example.com/shop")
PLACE = (*REPOSITORY, "--machine", "box", "--context", "os=linux", "--context", "arch=x86_64")
ADMIN_TOKEN = "0123456789abcdef" * 2
QUEUED = "ab" * 20


def history(folder):
    """Parse doubles at c20, and Sort at c25."""
    rows = [
        f"c{number},{100 * (1 + (number >= 20)) + number % 3},{300 * (1 + (number >= 25)) + number % 3}"
        for number in range(40)
    ]
    (folder / "history.csv").write_text("\n".join(["commit,BenchmarkParse [ns],BenchmarkSort [ns]", *rows]))
    return folder / "history.csv"


def on(commit, branch):
    return ("--commit", commit, "--branch", branch, "--base", "c39")


def submit(project, commit, branch, *options, **levels):
    output = go_output({"Parse": 200, "Sort": 600} | levels, rng=random.Random(0))
    return project.ok("submit", "-", "--json", *PLACE, *on(commit, branch), *options, stdin=output).json


def fill(project):
    project.ok("import", history(project.folder), *PLACE)
    project.ok("scan", *REPOSITORY)
    project.ok("bless", "BenchmarkSort", "--commit", "c25", "--reason", "stable now", *REPOSITORY)
    submit(project, "accepted", "validate", Parse=400)
    project.ok("ack", "BenchmarkParse", "--reason", "validates", *REPOSITORY, *on("accepted", "validate"))
    submit(project, "spoilt", "noisy", "--run-id", "bad", Sort=6000)
    project.ok("exclude", "bad", "--reason", "a backup ran", *REPOSITORY)
    project.ok("alerts", "subscribe", "everything", *REPOSITORY)
    project.ok("scan", *REPOSITORY)
    project.ok("jobs", "enqueue", "--testbed", "lab", *REPOSITORY, *on(QUEUED, "later"))
    project.env["BENCHGATE_ADMIN_TOKEN"] = ADMIN_TOKEN
    project.ok("migrate")


def unpack(release, folder):
    """The release's data folder, as `folder`/.benchgate."""
    with tarfile.open(RELEASED / f"{release}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / ".benchgate"


@pytest.fixture(params=["folder", "backup"])
def opened(request, tmp_path):
    """Serves a release's store: the address for its owner, and the one for everybody else."""

    @contextmanager
    def folder(release):
        data = unpack(release, tmp_path)
        with serving(Project(tmp_path, None, "")) as (server, address):
            server.stdout.readline()
            yield (data / "address").read_text().strip(), address

    @contextmanager
    def backup(release):
        url, operate = request.getfixturevalue("new_database")(), request.getfixturevalue("operate")
        assert operate(url, "backup", "restore", RELEASED / f"{release}.zip").exit_code == 0
        with served(url) as host:
            owner = Project(tmp_path, host.local_address, "")
            (token,) = owner.ok("token", "list", "--json").json["tokens"]
            owner.ok("token", "resume", token["id"])
            yield host.local_address, host.address

    return {"folder": folder, "backup": backup}[request.param]


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_store_goes_on(release, opened, tmp_path):
    with opened(release) as (own_address, address):
        project = Project(tmp_path, own_address, "")

        def status(commit, branch):
            return project.check(*REPOSITORY, *on(commit, branch))["status"]

        # Ids are hashes, so these fail if what goes into one has changed.
        assert project.ok("import", history(tmp_path), "--json", *PLACE).json["existing"] == 80
        assert submit(project, "accepted", "validate", Parse=400)["existing"] == 2
        submit(project, "slow", "other", Parse=400)
        assert status("slow", "other") == "failure"

        assert (status("accepted", "validate"), status("spoilt", "noisy")) == ("success", "action_required")
        scan = project.ok("scan", "--json", *REPOSITORY).json
        assert [[each["commit"] for each in scan[key]] for key in ("findings", "accepted")] == [
            ["c20"],
            ["c25"],
        ]
        subscriptions = project.ok("alerts", "--json", *REPOSITORY).json["subscriptions"]
        assert [each["name"] for each in subscriptions] == ["everything"]
        (job,) = project.ok("jobs", "list", "--json", *REPOSITORY).json["jobs"]
        assert (job["commit"], job["testbed"]) == (QUEUED, "lab")

        project.server = address
        assert "needs a valid token" in project.benchgate("scan", *REPOSITORY).err
        project.env = {"BENCHGATE_TOKEN": ADMIN_TOKEN}
        assert status("slow", "other") == "failure"


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_example_runs(release, new_database, capsys):
    example = (RELEASED / f"{release}.py.txt").read_text()
    with served(new_database()) as host:
        exec(example.replace("127.0.0.1:7420", host.address), {})
    assert "parse" in capsys.readouterr().out


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        maker = Project(
            Path(folder), None, "", {"USER": "tests", "LOGNAME": "tests", "GIT_CONFIG_GLOBAL": os.devnull}
        )
        fill(maker)
        maker.ok("backup", "create", RELEASED.resolve() / f"{__version__}.zip")
        with tarfile.open(RELEASED / f"{__version__}.tar.xz", "x:xz") as archive:
            archive.add(maker.folder / ".benchgate", ".benchgate", filter=anonymous)
    (example,) = re.findall(
        r"```python\n(.*?)```", (RELEASED.parents[2] / "docs/api.md").read_text(), re.DOTALL
    )
    (RELEASED / f"{__version__}.py.txt").write_text(example)
