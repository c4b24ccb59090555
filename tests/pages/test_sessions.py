"""Two people sign in and decide in Chromium, before and after a restart of the server."""

import re
from contextlib import contextmanager

import httpx
from playwright.sync_api import expect

from benchgate.client import Client, Credentials
from benchgate.client.tokens import TokenClient
from benchgate.v1.tokens_pb2 import ROLE_ACKNOWLEDGE, ROLE_ADMIN, ROLE_READ, Token
from tests.support.served import serving
from tests.support.story import tell_story


@contextmanager
def pages_of(project):
    with serving(project) as (server, address):
        yield server.stdout.readline().split()[-1], address


def sign_in(page, secret):
    page.get_by_label("Token").fill(secret)
    page.get_by_role("button", name="Sign in").click()


def decide(page, label, reason, notice):
    page.locator(f"summary:text-is('{label}')").first.click()
    page.locator(".action[open]").get_by_label("Reason").fill(reason)
    page.locator(".action[open]").get_by_role("button", name=label).click()
    expect(page.locator(".notice[role=status]")).to_contain_text(notice)


def open_tab(page, name):
    page.get_by_role("navigation", name="Repository").get_by_role("link", name=name).click()


def test_two_people_decide_and_undo_across_a_restart(browser, embedded_project):
    dana, rita = (browser.new_context().new_page() for _ in range(2))
    with pages_of(embedded_project) as (site, address):
        with Client(address) as client:
            story = tell_story(client)
            admin = TokenClient(client).create(Token(name="root", roles=[ROLE_ADMIN], repositories=["*"]))
        with Client(address, Credentials(admin.secret)) as client:
            decider, reader = (
                TokenClient(client).create(Token(name=name, roles=[role], repositories=[story.repository]))
                for name, role in (("dana", ROLE_ACKNOWLEDGE), ("rita", ROLE_READ))
            )
        assert dana.goto(f"{site}check?commit={story.head[:8]}").status == 401
        sign_in(dana, "pässwörd")
        expect(dana.get_by_role("alert")).to_contain_text("not a token")
        sign_in(dana, decider.secret)
        decide(dana, "Acknowledge", "worth <it>", "Acknowledged 2 benchmarks")
        expect(dana.locator("h1")).to_contain_text("2 acknowledged regressions")
        (cookie,) = dana.context.cookies()
        assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")

        open_tab(dana, "Alerts")
        decide(dana, "Silence", "after the release", "for 7 days")
        decide(dana, "Acknowledge", "looking", "Acknowledged the alert")
        decide(dana, "Bless all 2", "safer", "Blessed 2 benchmarks")
        expect(dana.locator("main")).to_contain_text("No alert is open")
        dana.goto(f"{site}runs/main-3")
        decide(dana, "Exclude this run", "a noisy neighbour", "Excluded the run")

        rita.goto(f"{site}decisions")
        sign_in(rita, reader.secret)
        expect(rita.get_by_role("list", name="Decisions")).to_contain_text(
            re.compile("dana, 20.* UTC: worth <it>")
        )
        assert rita.locator(".action").count() == 0
        forged = {"csrf_token": rita.locator("[name=csrf_token]").input_value(), "reason": "mine"}
        assert (
            rita.request.post(f"{site}exclude", form=forged | {"run_id": "main-4", "commit": ""}).status
            == 403
        )

    with pages_of(embedded_project) as (site, address):
        dana.goto(f"{site}decisions?standing=true")
        for notice in (
            "Restored",
            "blessing of 2",
            "alert's acknowledgement",
            "Ended the silence",
            "acknowledgement back",
        ):
            decide(dana, "Undo", "a mistake", notice)
        open_tab(dana, "Alerts")
        expect(dana.locator(".heading .badge")).to_have_text([re.compile("open")])
        open_tab(dana, "Checks")
        expect(dana.locator(".items")).to_contain_text("2 regressions")

        (cookie,) = dana.context.cookies()
        dana.get_by_label("Signed in as dana").click()
        dana.get_by_role("button", name="Sign out").click()
        expect(dana.locator("h1")).to_have_text("Sign in")
        assert httpx.get(site, cookies={cookie["name"]: cookie["value"]}, trust_env=False).status_code == 401

        assert rita.goto(f"{site}runs").status == 200
        with Client(address, Credentials(admin.secret)) as client:
            TokenClient(client).revoke(reader.token.id)
        assert rita.reload().status == 401
        expect(rita.get_by_role("alert")).to_contain_text("signed out")


def test_without_tokens_only_the_pages_own_forms_decide(web, story):
    query = {"repository": story.repository}
    form = {"run_id": "none", "commit": "", "reason": "why not", "back": "//elsewhere.example"}
    assert "out of date" in web.post("/exclude", params=query, data=form).text
    form["csrf_token"] = re.search('name="csrf_token" value="(.*?)"', web.get("/sign-in").text)[1]
    assert (
        web.post("/exclude", params=query, data=form, headers={"Sec-Fetch-Site": "same-site"}).status_code
        == 403
    )
    assert "has no run" in web.post("/exclude", params=query, data=form).text
    assert web.post("/sign-out", data=form).next_request.url.host == "127.0.0.1"
    assert web.get("/runs", params=query, auth=("", "pässwörd")).status_code == 401
