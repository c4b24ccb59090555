"""`benchgate allow`: giving, replacing and withdrawing allowances."""

from contextlib import closing
from dataclasses import replace

import pytest

from benchgate.client import Client, Credentials
from benchgate.errors import Unauthenticated
from benchgate.store import Database
from benchgate.store.backup import create_backup, restore_backup
from benchgate.store.server import Server
from benchgate.store.tokens import TokenTable
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import Comparison
from benchgate_gate.checks.checker import Checker
from tests.support.allowed import ADMIN, PROPOSE
from tests.support.forge import FORK
from tests.support.issuer import AUDIENCE


def test_a_public_repository_is_checked_with_no_token_or_a_strangers(allowed):
    project, stranger = allowed.project, allowed.github(repository=FORK, repository_id="1")
    replace(project, env={"BENCHGATE_TOKEN": ADMIN}).history(1)
    allowed.allow("github")
    allowance = allowed.admin("public", "--json").json
    project.commit()  # which the public may not record
    for project.env in ({}, allowed.issuer.variables_of_job(stranger)):
        assert project.check("--no-fetch").problems == ["no_results"]
    assert "BenchmarkParse" in project.ok("export").out
    for refused in (["token", "whoami"], ["submit", "--empty"], ["scan", "--repo", "example.com/private"]):
        assert f"the jobs of {FORK}" in project.benchgate(*refused).err
    assert allowed.admin("withdraw", allowance["id"]).code == 0


def test_a_waiting_check_ends_with_its_allowance_though_another_repository_is_public(
    allowed, server, monkeypatch
):
    def withdraw_meanwhile(*arguments, **options):
        server.tokens.revoke(own)
        return check(*arguments, **options)

    allowed.project.commit()
    other, check = allowed.admin("public", "example.com/other", "--json").json["id"], Checker.check
    monkeypatch.setattr(Checker, "check", withdraw_meanwhile)
    asked = Comparison(revision=Revision(repository=allowed.project.repository, commit="own"))
    for allow, token in [
        (lambda: allowed.admin("public", "--json").json, lambda: ""),
        (lambda: allowed.allow("github"), lambda: allowed.issuer.sign(allowed.github())),
    ]:
        own = allow()["id"]
        with Client(server.address, Credentials(token())) as client, pytest.raises(Unauthenticated):
            client.check(asked, wait_seconds=0)
    server.tokens.revoke(other)


def test_the_default_branch_is_that_of_the_checkout_or_the_runs_and_never_a_guess(allowed):
    project, terms = allowed.project, ("--id", "1", "--issuer", allowed.issuer.url, "--audience", AUDIENCE)

    def allow():
        return allowed.admin("github", project.repository, *terms, "--json")

    assert "give --default-branch" in allow().err
    project.git("branch", "--move", "master")
    project.commit()
    assert allow().json["jobs"]["default_branch"] == "master"
    replace(project, env={"BENCHGATE_TOKEN": ADMIN}).measure()
    project.git("remote", "set-url", "origin", "https://example.com/another/checkout")
    project.git("branch", "--move", "main")
    assert allow().json["jobs"]["default_branch"] == "master"


def test_an_allowance_is_replaced_withdrawn_and_suspended_by_a_restore(allowed, server, tmp_path):
    def listed():
        return [each["id"] for each in allowed.admin("list", "--json").json["allowances"]]

    mistyped = allowed.allow("github", "--issuer", f"{allowed.issuer.url}/mistyped")
    first = allowed.allow("github")
    assert mistyped["id"] not in listed()
    second = allowed.allow("github", "--default-branch", "trunk", "--repo", "github.com/old/name")
    assert (first["id"] in listed(), second["id"] in listed()) == (False, True)
    caller = allowed.caller(allowed.github())
    assert (caller.roles, caller.repositories) == (PROPOSE, ["github.com/old/name"])
    assert "history: trunk, release/*" in allowed.admin("list").out

    with (tmp_path / "backup.zip").open("wb") as sink:
        create_backup(server.store.database, sink)
    assert allowed.admin("withdraw", second["id"]).code == 0
    with pytest.raises(Unauthenticated):
        allowed.caller(allowed.github())
    with closing(Database.server(Server(f"{server.front}/restored"))) as database:
        restore_backup(database, tmp_path / "backup.zip")
        tokens = TokenTable(database)
        assert tokens.allowances() == []
        tokens.resume(second["id"])
        assert [each.jobs.default_branch for each in tokens.allowances()] == ["trunk"]


def test_allow_knows_the_forges_issuers_and_refuses_bad_terms(allowed):
    usual = ("--id", "1", "--audience", AUDIENCE, "--default-branch", "main")
    for arguments, issuer, path in [
        (
            ["github", "git@github.com:Acme/Shop.git"],
            "https://token.actions.githubusercontent.com",
            "acme/shop",
        ),
        (["github", "acme.ghe.com/acme/shop"], "https://token.actions.acme.ghe.com", "acme/shop"),
        (["github", "git.example.com/acme/shop"], "https://git.example.com/_services/token", "acme/shop"),
        (["gitlab", "git.example.com/a/b/c"], "https://git.example.com", "a/b/c"),
        (["gitlab", "example.com/lab/a/b", "--issuer", "https://example.com:8443/lab/"], None, "a/b"),
    ]:
        made = allowed.admin(*arguments, *usual, "--json").json  # which asks no issuer anything
        assert allowed.admin("withdraw", made["id"]).code == 0
        assert (made["jobs"]["issuer"], made["jobs"]["path"]) == (issuer or arguments[-1][:-1], path)
    for arguments, cure in [
        (["github.com/acme/*", *usual], "no pattern"),
        (["acme/shop", *usual], "HOST/OWNER/NAME"),
        (["--id", "1"], "--audience"),
        (["--issuer", "http://git.example.com", *usual], "https://HOST"),
        (["--ack-workflow", "Acknowledge", *usual], "name of a file"),
    ]:
        assert cure in allowed.admin("github", *arguments).err
