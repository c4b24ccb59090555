"""What each release stored still opens, and still means the same.

`python -m tests.store.test_released` writes the present release's backup into released/. One that is there stays.
"""

import os
import random
import tempfile
from pathlib import Path

import pytest

from benchgate import __version__
from tests.support.project import Project, go_output
from tests.support.served import served

RELEASED = Path(__file__).with_name("released")
REPOSITORY = ("--repo", "example.com/shop")
PLACE = (*REPOSITORY, "--machine", "box", "--context", "os=linux", "--context", "arch=x86_64")
ADMIN_TOKEN = "0123456789abcdef" * 2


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
    project.env["BENCHGATE_ADMIN_TOKEN"] = ADMIN_TOKEN
    project.ok("migrate")


@pytest.mark.parametrize("release", sorted({each.stem for each in RELEASED.glob("*.zip")} | {__version__}))
def test_a_released_store_goes_on(release, new_database, operate, tmp_path):
    url = new_database()
    assert operate(url, "backup", "restore", RELEASED / f"{release}.zip").exit_code == 0
    with served(url) as host:
        project = Project(tmp_path, host.local_address, "")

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
        project.server, project.env = host.address, {"BENCHGATE_TOKEN": ADMIN_TOKEN}
        assert status("slow", "other") == "failure"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        maker = Project(
            Path(folder), None, "", {"USER": "tests", "LOGNAME": "tests", "GIT_CONFIG_GLOBAL": os.devnull}
        )
        fill(maker)
        maker.ok("backup", "create", RELEASED.resolve() / f"{__version__}.zip")
