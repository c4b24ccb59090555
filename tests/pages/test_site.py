"""The static site."""

import html
import re
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

from playwright.sync_api import expect

from tests.support.story import ODD, SLOWER_AT


def test_a_site_works_from_any_folder_and_replaces_only_its_own_files(page, project, story, tmp_path):
    folder = tmp_path / "some path/bench"
    write = ("site", folder, "--repo", story.repository)
    assert project.ok(*write, "--json").json["benchmarks"] == 4
    (folder / "benchmarks/gone.html").write_text((folder / "index.html").read_text())
    (folder / "mine.html").write_text("mine")
    project.benchgate("scan", "--repo", story.repository, "--html", tmp_path / "scan.html")
    report = (tmp_path / "scan.html").rename(folder / "scan.html")
    project.ok(*write)
    assert (len(list(folder.glob("benchmarks/*"))), (folder / "mine.html").read_text()) == (4, "mine")
    report.unlink()  # it was left alone too
    assert "2 regressed" in "".join(ElementTree.parse(folder / "badge.svg").getroot().itertext())

    for file in folder.rglob("*.html"):
        text = file.read_text()
        assert 'method="post"' not in text
        for address in re.findall(r' (?:href|src|action)="([^"#][^"]*|)"', text):
            link = urlsplit(html.unescape(address))
            assert link.scheme or (file.parent / unquote(link.path)).is_file(), (file, address)

    page.goto((folder / "index.html").as_uri())
    expect(page.locator(".suite .track").first).to_be_visible()
    page.get_by_role("searchbox").press_sequentially(" ONERROR \n")
    expect(page.locator("#count")).to_have_text("1 of 4")
    page.get_by_role("link", name=ODD).click()
    page.get_by_label("Go to a commit").press_sequentially(f"<b>{SLOWER_AT}<\n")
    expect(page.locator(".readout")).to_contain_text(f"Change <b>{SLOWER_AT}</b>")
    expect(page.locator("footer")).to_contain_text("Written by benchgate on 20")

    (folder / "index.html").write_text("the project's own home page")
    assert "not part of a site" in project.benchgate(*write).err
    for number, name in enumerate(("index.md", "search.html", "badge.svg", "assets/style.css")):
        (own := tmp_path / str(number) / name).parent.mkdir(parents=True)
        own.write_text("mine")
        assert str(own) in project.benchgate("site", tmp_path / str(number), "--repo", story.repository).err
    assert "has no results" in project.benchgate("site", tmp_path / "other").err
