"""CI jobs on an archive of 1,000 benchmarks and 1,000 commits, in a git ref, with and without their cache."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

from benchgate.archive.files import Contents, encode
from benchgate.client.archive.git_ref import GitRef
from benchgate.client.git import Git
from benchgate.model.file_parts import File
from benchgate.v1.records_pb2 import JournalEntry, Submission
from benchgate_ingest.upload import read_upload
from benchmarks.speed.figures import Cost, Floor, seconds, show, usual
from benchmarks.speed.stage import command, git
from benchmarks.speed.suite import Suite

_SERIES = _COMMITS = 1000
_SAMPLES, _WRITERS = 10, 20


def measure(folder: Path) -> None:
    suite, clone, remote = Suite(_SERIES, _SAMPLES), folder / "clone", folder / "remote.git"
    git(folder, "init", "--bare", "--initial-branch=main", str(remote))
    git(remote, "fast-import", stdin=_commit("refs/heads/main") * _COMMITS)
    git(folder, "clone", remote.as_uri(), str(clone))
    commits = Git(clone).first_parents(["HEAD"], _COMMITS)[::-1]
    _fill(remote, [_file(suite, commit) for commit in commits])
    rows = (f"{name},{level},s\n" for name, level in zip(suite.names, suite.levels, strict=True))
    (results := folder / "results.csv").write_text("name,value,unit\n" + "".join(rows))

    def job(data: str, *options: str) -> Cost:
        git(clone, "commit", "--allow-empty", "--message", "More")
        words = ("--repo", suite.repository, "--branch", "main", "--machine", "box", "--data", folder / data)
        return command(clone, "run", *words, *options, "--no-paired", "--", "cat", results)

    def cold() -> Cost:
        shutil.rmtree(folder / "cache", ignore_errors=True)
        return job("cache", "--archive", "git")

    def warm() -> Cost:
        job("other", "--archive", "git")
        return job("cache", "--archive", "git")

    size = sum(path.stat().st_size for path in remote.glob("objects/pack/*.pack"))
    raw = Floor("its 11 numbers", Cost(8 * (_SAMPLES + 1)))
    show("archive: a result of 10 samples", Cost(size / _SERIES / _COMMITS), raw, unit="{:.0f} B".format)
    fetch = seconds(lambda: git(folder, "clone", "--mirror", remote.as_uri(), "mirror.git"))
    with patch.dict(os.environ, CI="true"):
        show("archive: a job with no cache, to its verdict", usual(cold, 3), Floor("git clone", Cost(fetch)))
        cached = usual(warm, 3)
        without = Floor("the same job without an archive", usual(lambda: job("cache"), 3))
        show("archive: a job with a cache that is one run behind", cached, without)

    places = [GitRef(Git(clone), "origin", "race", folder / f"{each}.git") for each in range(_WRITERS)]
    files = [_file(suite, commit) for commit in commits[: _WRITERS + 1]]
    alone = Floor("one, 20 times", Cost(_WRITERS * seconds(lambda: places[0].write([files.pop()]))))
    with ThreadPoolExecutor(_WRITERS) as pool:
        raced = seconds(lambda: list(pool.map(lambda place, file: place.write([file]), places, files)))
    lost = _WRITERS + 1 - len(places[0].names())
    show(f"archive: {_WRITERS} writers at once", Cost(raced), alone, f"{lost} lost")


def _commit(ref: str) -> str:
    return f"commit {ref}\ncommitter bench <bench@example.com> 1700000000 +0000\ndata 0\n"


def _file(suite: Suite, commit: str) -> File:
    """Returns what the job of that commit would have written."""
    upload = read_upload([suite.run(commit=commit)])
    (run,) = upload.runs
    marker = Submission(
        id=run.content, run=run.header.run, environments=run.environments, result_count=_SERIES
    )
    marker.store_time.GetCurrentTime()
    entries = [JournalEntry(commit=upload.commits[0]), JournalEntry(submission=marker)]
    return encode(Contents(suite.repository, entries, dict(upload.series), {marker.id: run.results}))


def _fill(remote: Path, files: list[File]) -> None:
    script = b"".join(
        f"{_commit('refs/benchgate/archive')}M 100644 inline {name}\ndata {len(data)}\n".encode()
        + data
        + b"\n"
        for name, data in files
    )
    subprocess.run(["git", "fast-import", "--quiet"], cwd=remote, input=script, check=True)
