"""Writes the read-only pages as files: the server's own views, with every link led to a file."""

import hashlib
import re
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from flask import Flask, g

from benchgate.client import Client
from benchgate.client.history import HistoryClient
from benchgate.errors import InvalidInput
from benchgate.report.html.addresses import Site
from benchgate.report.html.badge import badge_svg
from benchgate.report.html.charts import SharedCommits
from benchgate.report.html.rendering import ASSETS, render
from benchgate.v1.history_pb2 import ListBenchmarksRequest
from benchgate.v1.trend_pb2 import Watch
from benchgate_gate.web.pages import pages_app

# The pages that a site has, with the parameters for whose values it has a file each.
_PAGES = {
    "": ("status", "condition", "all", "metric", "page_token"),
    "benchmark": ("name", "page_token"),
    "changes": ("page_token",),
    "alerts": ("all", "team", "page_token"),
    "search": (),
}
_FOLDERS = {"benchmark": "benchmarks/"}
_MARK = '<meta name="generator" content="benchgate site">'
_SEARCH = "search.html"
_SLUG_CHARACTERS = 60
_THREADS = 3  # one renders while the others wait for the store

Page = tuple[str, Mapping[str, str]]  # a path and a query


@dataclass(frozen=True)
class _StaticSite(Site):
    path: str = ""
    names: Collection[str] = ()  # an old alert may name a benchmark that has no history any more
    pages: dict[str, Page] = field(default_factory=dict)  # all that have been linked to, by file

    def link(self, path: str, **query: object) -> str:
        asked = {key: str(value) for key, value in query.items() if value}
        if path == "benchmark":
            asked.pop("metric", None)  # its page has all
            if asked["name"] not in self.names:
                return ""
        branch = asked.pop("branch", self.branch)
        if path not in _PAGES or not asked.keys() <= set(_PAGES[path]) or branch != self.branch:
            return ""
        self.pages.setdefault(name := _file_of(path, asked), (path, asked))
        return self.root + name

    def here(self, **changes: object) -> str:
        return self.link(self.path, **{**self.query, "page_token": "", **changes})


@dataclass(frozen=True, slots=True)
class Written:
    benchmark_count: int
    byte_count: int


def write_site(client: Client, watch: Watch, folder: Path) -> Written:
    """Writes a branch's pages into the folder, and removes those that an earlier call wrote and that are gone."""
    _refuse_foreign_files(folder)
    listed = HistoryClient.pages(
        HistoryClient(client).benchmarks, ListBenchmarksRequest(watch=watch, all=True)
    )
    summary, benchmarks = listed[0].summary, [each for part in listed for each in part.benchmarks]
    if not benchmarks:
        raise InvalidInput(
            f"{summary.repository} has no results on {summary.branch}; submit or import some first"
        )
    site = _StaticSite("./", summary.repository, summary.branch, names={each.name for each in benchmarks})
    shared = SharedCommits(str(summary.scan_time.seconds))
    site.link("")
    links = [(each, site.link("benchmark", name=each.name)) for each in benchmarks]
    fixed = {
        _SEARCH: render("static_search", site, links=links),  # first, since it marks the folder as a site's
        "badge.svg": badge_svg(listed[0]),
        **{f"assets/{name}": asset.text for name, asset in ASSETS.items()},
    }
    size = sum(_write(folder / name, text) for name, text in fixed.items())
    app, done = pages_app(), set(fixed)

    def write_page(name: str) -> int:
        return _write(folder / name, _view(app, client, watch, site, shared, name))

    with ThreadPoolExecutor(_THREADS) as threads:
        while waiting := [name for name in site.pages if name not in done]:  # pages link to further ones
            done.update(waiting)
            size += sum(threads.map(write_page, waiting))
    size += _write(folder / "assets/commits.js", shared.script())
    for path in (*folder.glob("*.html"), *folder.glob("benchmarks/*.html")):
        if path.relative_to(folder).as_posix() not in site.pages and _is_ours(path):
            path.unlink()
    return Written(len(benchmarks), size)


def _refuse_foreign_files(folder: Path) -> None:
    """Raises if the site would replace or hide a file that is not an earlier site's."""
    taken = [
        *(folder / f"index.{kind}" for kind in ("md", "htm")),
        *(folder / _file_of(path, {}) for path in _PAGES),
    ]
    if not _is_ours(folder / _SEARCH):
        taken += [folder / "badge.svg", *(folder / "assets" / name for name in (*ASSETS, "commits.js"))]
    for path in taken:
        if path.exists() and not _is_ours(path):
            raise InvalidInput(
                f"{path} is not part of a site that benchgate wrote; choose another folder, such as {folder / 'bench'}"
            )


def _view(
    app: Flask, client: Client, watch: Watch, site: _StaticSite, shared: SharedCommits, name: str
) -> str:
    path, query = site.pages[name]
    asked = {**query, "branch": site.branch}
    site = replace(site, path=path, query=query)
    if path == "benchmark":
        site, asked = replace(site, root="../", shared_commits=shared), asked | {"commit_limit": "0"}
    with app.test_request_context(f"/{path}", query_string=asked):
        g.client, g.may_wait, g.repository, g.watch, g.site = client, True, site.repository, watch, site
        return str(app.dispatch_request())


def _file_of(path: str, query: Mapping[str, str]) -> str:
    """Returns a page's file. Its name holds a hash, since names differ by case, or by what no file name may have."""
    if not query:
        return f"{path or 'index'}.html"
    values = [query[key] for key in _PAGES[path] if key in query]
    slug = re.sub(r"[^a-z0-9]+", "-", "-".join(values).lower())[-_SLUG_CHARACTERS:].strip("-")
    digest = hashlib.sha256(repr(sorted(query.items())).encode()).hexdigest()[:12]
    return f"{_FOLDERS.get(path) or (path or 'index') + '-'}{slug}{'-' * bool(slug)}{digest}.html"


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return _MARK in file.read(1 << 14)


def _write(path: Path, text: str) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.write_bytes(text.encode())
