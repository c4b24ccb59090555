"""A git ref, a folder and a bucket, the last on moto's stand-in for S3."""

import shutil
import uuid
from concurrent.futures import ThreadPoolExecutor

import boto3
import pytest
from moto.server import ThreadedMotoServer

from benchgate.client.archive import git_ref
from benchgate.client.archive.syncing import open_place
from benchgate.client.git import Git
from benchgate.client.workspace import Overrides, Workspace
from benchgate.errors import BenchgateError, Forbidden, InvalidInput


@pytest.fixture
def bucket(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    variables = {"ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()), "ALLOW_HTTP": "true"}
    for name, value in (
        variables | {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "REGION": "us-east-1"}
    ).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    boto3.client("s3").create_bucket(Bucket="results")
    yield "s3://results/a path"
    server.stop()


def place(team, address, repository="example.com/a"):
    workspace = Workspace(team.clone.folder, Git(team.clone.folder), None, Overrides(repo=repository))
    return open_place(address, workspace, team.clone.folder.with_name(f"{uuid.uuid4().hex}.git"))


def file(number):
    return f"2026-01-01/{number:032x}.pb.zst", b"\n%d\n" % number


@pytest.mark.parametrize("kind", ["git", "folder", "bucket"])
def test_writers_and_a_thinning_at_once_lose_nothing(team, tmp_path, request, kind):
    address = (
        request.getfixturevalue(kind)
        if kind == "bucket"
        else kind
        if kind == "git"
        else str(tmp_path / "é %")
    )
    place(team, address).write([file(100), file(101)])
    writers = [place(team, address) for _ in range(6)]
    for each in writers:
        each.names()

    def write(number):
        writers[number].write([file(number)], replacing=[file(100)[0]] if number == 3 else ())

    with ThreadPoolExecutor(len(writers)) as pool:
        list(pool.map(write, range(len(writers))))
    reader = place(team, address)
    assert list(reader.read(reader.names())) == [*map(file, range(6)), file(101)]
    assert place(team, f"{address}#another leg").names() == []
    if kind != "git":
        assert place(team, address, "example.com/a/b").names() == place(team, address, "..").names() == []
    if kind == "bucket":
        with pytest.raises(BenchgateError, match="s3://mistyped"):
            place(team, "s3://mistyped").names()


def test_a_ref_leaves_the_clone_and_other_clones_as_they_were(team):
    team.clone.commit()
    team.clone.git("push", "origin", "main", "main:refs/tags/refs/benchgate/mistaken")
    assert place(team, "git#mistaken").names() == []
    before = team.clone.git("count-objects"), team.clone.git("for-each-ref")
    place(team, "git").write([file(1)])
    place(team, "git:origin#py 3.12..lock").write([file(2)])
    assert (team.clone.git("count-objects"), team.clone.git("for-each-ref")) == before
    assert (place(team, "git").names(), len(team.files())) == ([file(1)[0]], 2)
    team.clone.git("clone", team.remote.as_uri(), "other")
    assert "\trefs/benchgate" not in team.clone.git("-C", "other", "for-each-ref")


def test_a_damaged_mirror_is_fetched_anew(team):
    (cached := place(team, "git")).write([file(1)])
    shutil.rmtree(cached._mirror / "objects")
    (cached._mirror / "objects").mkdir()
    assert list(cached.read(cached.names())) == [file(1)]
    for ref in ("staged", "benchgate/archive"):  # as a job that was killed leaves them
        (cached._mirror / f"refs/{ref}.lock").touch()
        cached.write([file(len(ref))])
    assert len(cached.names()) == 3


def test_a_place_that_is_out_of_reach_is_never_empty(team, tmp_path, monkeypatch):
    monkeypatch.setattr(git_ref, "_FAULT_SECONDS", 0)
    (hook := team.remote / "hooks/pre-receive").write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    with pytest.raises(Forbidden, match="contents: write"):
        place(team, "git").write([file(1)])
    shutil.rmtree(team.remote)
    for address in ("git", str(tmp_path / "unmounted/archive")):
        with pytest.raises(BenchgateError, match="the archive"):
            place(team, address).names()
    for address in ("git:upstream", "https://example.com/a", "s3://key:hunter2@bucket"):
        with pytest.raises(InvalidInput) as refusal:
            place(team, address)
        assert "hunter2" not in str(refusal.value)
