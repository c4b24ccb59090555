"""Uploads with profiles, made by hand."""

from dataclasses import replace

from benchgate.model.profiles import Cost, Frame, Profile, Profiled
from benchgate.v1.records_pb2 import PAIRED_SIDE_BASE_TURNS, PAIRED_SIDE_HEAD_TURNS
from tests.support.runs import edge, upload


def profile(seconds, cost=Cost.TIME):
    """One iteration, in which `main` calls these functions of the project."""
    main = Frame("main", "main.py", 1, in_project=True)
    stacks = {(main, Frame(name, "work.py", 7, in_project=True)): each for name, each in seconds.items()}
    return Profile(cost, "s" if cost == Cost.TIME else "instructions", stacks, per_iteration=True)


def attach(run, *profiles, name="work"):
    return replace(run, profiles=[Profiled(name, each) for each in profiles])


def measure_slowdown(client, repository, base=(), head=()):
    """The benchmark `work` takes a second at commit a, and three at b."""
    client.submit([attach(upload(repository, "a", {"work": 1.0}), *base)], [edge("a")])
    client.submit([attach(upload(repository, "b", {"work": 3.0}, "feature"), *head)], [edge("b", "a")])


def profiles_in_turns(repository, attempt, base, head, **run):
    """The two runs with which `benchgate run` explains b."""
    sides = []
    for side, profiles in ((PAIRED_SIDE_BASE_TURNS, base), (PAIRED_SIDE_HEAD_TURNS, head)):
        each = upload(
            repository, "b", [], "feature", paired_side=side, attempt_id=attempt, partial=True, **run
        )
        each.header.run.revision.base_commit = "a"
        sides.append(attach(each, *profiles))
    return sides
