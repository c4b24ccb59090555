"""Profiles: their upload, the causes that a check finds in them, and the page with their flame graphs."""

import random
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx
from playwright.sync_api import sync_playwright

from benchgate.formats.profiles.packing import pack
from benchgate.formats.profiles.pprof import write_pprof
from benchgate.model import profiles
from benchgate.model.limits import MAX_PROFILE_STACKS
from benchgate.model.profiles import Frame, Profile, Profiled, Stack
from benchgate.v1.ingest_pb2 import RunPart, SubmitRequest
from benchgate.v1.profiles_pb2 import BenchmarkProfile
from benchgate.v1.records_pb2 import Revision
from benchmarks.speed import floors
from benchmarks.speed.figures import Cost, Floor, seconds, show
from benchmarks.speed.stage import Server, command, git, serving
from benchmarks.speed.suite import Suite, submit
from tests.support.cluster import free_port

_FILES, _FUNCTIONS_PER_FILE = 100, 20
_DEEPEST = 40
_HISTORY_COMMITS = 20
_random = random.Random(0)
_OWN = [
    Frame(f"shop/part{file}.Step{step}", f"part{file}/steps.go", 4 * step + 1, in_project=True)
    for file in range(_FILES)
    for step in range(_FUNCTIONS_PER_FILE)
]
_LIBRARY = [
    Frame(f"runtime.helper{each}", f"/usr/lib/go/src/runtime/{each % 50}.go", 9) for each in range(500)
]
_PARSING_PPROF = floors.Step(
    "listing its stacks",
    "import gzip; from benchgate.v1.pprof_pb2 import Pprof; file = Pprof.FromString(gzip.open('pprof').read())\n"
    "stacks = [tuple(each.location_ids) for each in file.samples]",
)
_SPLITTING_STACKS = floors.Step(
    "listing its stacks", "stacks = [each.split(';') for each in open('collapsed')]"
)


def measure(folder: Path) -> None:
    address = f"127.0.0.1:{free_port()}"
    with serving(folder / "served", BENCHGATE_HTTP=address) as server:
        _measure_uploads(folder / "project", server)
        pages = {}
        for rows, stacks in ((1, 300), (1, MAX_PROFILE_STACKS), (100, MAX_PROFILE_STACKS)):
            work = f"{rows} regression{'s' * (rows > 1)}, profiles of {stacks:,} stacks"
            revision = _measure_causes(server, work, rows, stacks)
            query = {"repository": revision.repository, "commit": revision.commit}
            pages[work] = str(httpx.URL(f"http://{address}/check", params=query))
        _measure_pages(server, pages, f"http://{address}/sign-in")


def _measure_uploads(folder: Path, server: Server) -> None:
    for frame in _OWN:
        (path := folder / frame.file).parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(f"func {frame.function.partition('.')[2]}() {{\n\twork()\n}}\n\n")
    git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    (folder / "out.txt").write_text("BenchmarkCase\t1000\t100 ns/op\nPASS\n")
    for stacks in (300, 30_000):
        profile = _profile(stacks)
        (folder / "pprof").write_bytes(write_pprof(profile))
        (folder / "collapsed").write_text(_collapsed(profile))
        for name, reading in (("pprof", _PARSING_PPROF), ("collapsed", _SPLITTING_STACKS)):
            git(folder, "commit", "--allow-empty", "--message", "Change")
            show(
                f"submit with a profile of {stacks:,} stacks, {name}",
                command(folder, "submit", "out.txt", "--profile", name, "--server", server.address),
                floors.python(folder, floors.calling(), reading),
            )


def _measure_causes(server: Server, work: str, rows: int, stacks: int) -> Revision:
    """Times a change's upload and its check, in which each row is to get a cause."""
    suite, base = Suite(rows), _profile(stacks)
    slowed = next(iter(base.stacks))
    head = replace(base, stacks={**base.stacks, slowed: base.total})
    suite.load(server.client, _HISTORY_COMMITS)
    submit(server.client, suite.run(), *_attached(base, suite.names))
    suite.levels *= 2
    requests, reports = [suite.run("feature"), *_attached(head, suite.names)], []
    server.settle()
    cost = server.cost(lambda: reports.append(server.client.check(submit(server.client, *requests))))
    assert all(row.causes for row in reports[0].rows)
    profile = requests[-1].runs[0].profiles[0].profile
    with floors.caller(profile.ByteSize()) as call:
        call()
        taken = seconds(lambda: [(call(), list(profile.stack_frames)) for _ in range(2 * rows)])
    show(f"Upload and check: {work}", cost, Floor("fetching and listing both sides' stacks", Cost(taken)))
    return reports[0].summary.revision


def _attached(profile: Profile, names: Sequence[str]) -> Iterator[SubmitRequest]:
    packed = pack(Profiled("", profile)).profile
    for name in names:
        packed.costs[-1] *= 1.001  # equal profiles would be stored once
        yield SubmitRequest(runs=[RunPart(profiles=[BenchmarkProfile(name=name, profile=packed)])])


def _measure_pages(server: Server, pages: dict[str, str], empty_page: str) -> None:
    with httpx.Client(timeout=60, trust_env=False) as web:
        for work, url in pages.items():
            size = len(web.get(url).raise_for_status().content)
            show(f"Page of flame graphs: {work}", server.cost(partial(web.get, url), 3), floors.get(size))
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def draw(url: str) -> None:
            tab.goto(url)
            tab.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

        floor = Floor("a page with only a form", Cost(seconds(partial(draw, empty_page), 3)))
        show("  the last of them, loaded and drawn in Chromium", Cost(seconds(partial(draw, url))), floor)


def _profile(count: int) -> Profile:
    """Returns a tree of calls, in which each stack branches off an earlier one and ends in the library."""
    trunks: list[Stack] = [tuple(_OWN[:3])]
    stacks = {}
    while len(stacks) < count:
        trunk = _random.choice(trunks)[: _random.randrange(_DEEPEST // 2, _DEEPEST)]
        trunks.append((*trunk, *_random.choices(_OWN, k=_random.randint(1, 4))))
        stacks[*trunks[-1], _random.choice(_LIBRARY)] = 0.01 * int(_random.paretovariate(1.5))
    return Profile(profiles.Cost.TIME, "s", stacks, per_iteration=True)


def _collapsed(profile: Profile) -> str:
    return "".join(
        ";".join(f"{each.function} ({each.file}:{each.line})" for each in stack) + f" {100 * cost:.0f}\n"
        for stack, cost in profile.stacks.items()
    )
