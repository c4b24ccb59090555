"""A repository in which everything that a page or a dashboard shows has happened."""

import hashlib
import random
from dataclasses import dataclass, replace

from benchgate.client.history import HistoryClient
from benchgate.formats.model import Result
from benchgate.v1.records_pb2 import Blessing, Commit, Signature
from benchgate.v1.trend_pb2 import Watch
from tests.support.runs import comparison, new_repository, timing, upload

# Markup, a template, a query, SQL and one of Grafana's macros, all in one name.
ODD = """</script><img src=x onerror="alert(1)">{{7*7}} a&b=c #d '\\ $__timeFilter(x) é"""
COMMITS = 72
BLESSED_AT, SLOWER_AT, FASTER_AT = 24, 48, 36
MACHINES = {"fast": 1.0, "slow": 1.5}  # they take turns


def commit_id(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


@dataclass
class Story:
    repository: str
    run_id: str  # of pull request 7, which makes Render and the odd one slower, and breaks Sort
    batch_id: str
    head: str = commit_id("head")

    @property
    def watch(self):
        return Watch(repository=self.repository)


def _seconds(number):
    return {
        "Parse": 1 if number < BLESSED_AT else 1.4 if number < SLOWER_AT else 2,
        "Render": 0.002,
        "Sort": 0.03 if number < FASTER_AT else 0.02,
        ODD: 5 if number < SLOWER_AT else 7,
    }


def _run(story, commit, seconds, machine, rng, **run):
    results = [
        timing(name, level * MACHINES[machine] * rng.gauss(1, 0.004))
        if level
        else Result(name, "time", "s", True, None, error=f"panic: {ODD}")
        for name, level in seconds.items()
    ]
    results.append(Result("Parse", "memory", "B", True, 4096.0))
    made = upload(story.repository, commit, results, **run)
    return replace(made, placement=replace(made.placement, machine_key=machine))


def tell_story(client):
    repository, rng = new_repository().replace(".com/", ".com/team/"), random.Random(1)
    suffix = repository[-8:]
    story = Story(repository, f"job/{suffix} #1?", f"nightly/{suffix}")
    commits = [
        Commit(
            id=commit_id(number), parents=[commit_id(number - 1)][:number], subject=f"Change <b>{number}</b>"
        )
        for number in range(COMMITS)
    ]
    runs = [
        _run(story, each.id, _seconds(number), list(MACHINES)[number % 2], rng, run_id=f"main-{number}")
        for number, each in enumerate(commits)
    ]
    history = HistoryClient(client)
    client.submit(runs[:16], commits)
    history.scan(story.watch)  # what a first scan finds is old news, and alerts nobody
    client.submit(runs[16:])
    history.scan(story.watch)
    signature = Signature(author="dana", reason="safer <i>parsing</i>")
    history.bless(story.watch, Blessing(commit=commit_id(BLESSED_AT), names=["Parse"], signature=signature))
    history.scan(story.watch)

    changed = _seconds(COMMITS) | {"Render": 0.004, ODD: 21, "Sort": None}
    for run_id in (story.run_id, f"again-{suffix}"):
        run = _run(
            story, story.head, changed, "fast", rng, branch="feature", run_id=run_id, batch_id=story.batch_id
        )
        run.header.run.revision.pull_request = 7
        client.submit([run], [Commit(id=story.head, parents=[commits[-1].id], subject="Try something")])
    assert client.check(comparison(repository, story.head)).summary.coverage.blocking == 2
    return story
