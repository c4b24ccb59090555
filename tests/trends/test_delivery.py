"""Webhooks, Slack and mail, against receivers on loopback."""

import logging
import re
import ssl
from unittest.mock import Mock

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from standardwebhooks import Webhook, WebhookVerificationError

from benchgate.errors import InvalidInput
from benchgate.store.outboxes import Delivery
from benchgate.v1 import alert_pb2 as pb
from benchgate_alert.mail import MailServer
from benchgate_alert.sending import retry_times
from benchgate_alert.targets import check_target
from tests.support.cluster import eventually
from tests.support.receivers import WebReceiver, mail_server

HOSTILE = (
    "`<!channel> @here *x* <https://example.com|click> www.example.com\r\nBcc: a@example.com =?utf-8?q?x?="
)


def regress(main, name="parse", subject=""):
    main.grow(20, **{name: 1.0})
    main.grow(6, subject=subject, **{name: 1.5})


def status(main, name):
    return next(each for each in main.json("alerts")["subscriptions"] if each["name"] == name)


def test_a_run_alone_brings_a_signed_webhook(main, receiver):
    secret = main.subscribe("hook", "--webhook", f"{receiver.url}/in")["secret"]
    regress(main, HOSTILE)
    (post,) = eventually(lambda: receiver.posts)
    event = Webhook(secret).verify(post.body, post.headers)
    assert (event["type"], event["id"]) == ("alert.opened", post.headers["webhook-id"])
    assert (event["data"]["commit"], event["data"]["findings"][0]["name"]) == ("c20", HOSTILE)
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(post.body.replace(b"c20", b"c21"), post.headers)


def test_a_failure_is_visible_and_retried_with_the_same_id_but_no_secret_shows(main, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.answer = lambda post: 307
    secret = main.subscribe("hook", "--webhook", f"{receiver.url}/hidden?key=hidden")["secret"]
    regress(main)
    eventually(lambda: status(main, "hook")["failed_attempts"])
    shown = main.project.ok("alerts").out + main.project.ok("alerts", "--json").out + caplog.text
    assert "FAILING, 1 event waiting: the receiver answered 307" in shown
    assert "hidden" not in shown
    assert secret not in shown

    receiver.answer = lambda post: 200
    eventually(lambda: not status(main, "hook")["pending"])
    assert len(receiver.posts) > 1
    assert len({(post.path, post.headers["webhook-id"], post.body) for post in receiver.posts}) == 1


def test_a_receiver_that_hangs_delays_no_other_team(main, receiver, monkeypatch):
    monkeypatch.setattr("benchgate_alert.channels._TIMEOUT_SECONDS", 600)
    with WebReceiver() as hanging:
        hanging.awake.clear()
        monkeypatch.setenv("BENCHGATE_ALERT_TARGETS", f"{receiver.url}, {hanging.url}")
        main.subscribe("a", "--webhook", hanging.url)
        regress(main)
        eventually(lambda: hanging.posts)
        main.subscribe("b", "--webhook", receiver.url)
        eventually(lambda: receiver.posts)
        assert status(main, "a")["pending"] == 1


def test_many_teams_share_their_writes_and_each_hears_once(main, receiver, monkeypatch):
    for number in range(20):
        hook = pb.Subscription(
            name=f"t{number}", channel=pb.CHANNEL_WEBHOOK, target=f"{receiver.url}/{number}"
        )
        main.alerts.put_subscription(hook)
    receiver.answer = lambda post: 500 if post.path == "/7" else 200
    insert = Mock(wraps=main.host.store.database.insert)
    monkeypatch.setattr(main.host.store.database, "insert", insert)
    regress(main)
    eventually(lambda: status(main, "t7")["failed_attempts"])
    eventually(
        lambda: (
            [each.subscription.name for each in main.alerts.subscriptions() if each.pending_count] == ["t7"]
        )
    )
    assert sorted(int(post.path[1:]) for post in receiver.posts if post.path != "/7") == sorted(
        {*range(20)} - {7}
    )
    assert [call.args[0] for call in insert.call_args_list].count("alert_events") == 1


def test_an_event_that_is_always_refused_holds_up_no_other_alert(main, receiver, monkeypatch):
    monkeypatch.setattr("benchgate_alert.sending._FIRST_WAIT_SECONDS", 900)
    receiver.answer = lambda post: 400 if post.json["data"]["commit"] == "c20" else 200
    main.subscribe("hook", "--webhook", receiver.url)
    regress(main)
    eventually(lambda: status(main, "hook")["failed_attempts"])
    main.grow(12, parse=1.5)
    main.grow(6, parse=3.0)
    eventually(lambda: status(main, "hook")["failed_attempts"] > 1)
    assert [post.json["data"]["commit"] for post in receiver.posts] == ["c20", "c38", "c20"]
    assert status(main, "hook")["pending"] == 1


def test_a_process_that_is_ending_goes_on_past_a_refused_event(main, receiver, monkeypatch):
    regress(main)
    main.grow(12, parse=1.5)
    main.grow(6, parse=3.0)
    main.scan()
    monkeypatch.setattr("benchgate_alert.sending._FIRST_WAIT_SECONDS", 900)
    monkeypatch.setattr(main.host, "stopping", Mock(is_set=lambda: True))
    receiver.answer = lambda post: 400
    main.subscribe("hook", "--webhook", receiver.url)
    eventually(lambda: {post.json["data"]["commit"] for post in receiver.posts} == {"c20", "c38"})


def test_each_event_waits_by_its_own_failures_since_the_last_success():
    def attempts(*rows):
        return [Delivery("r", "k", event, time, error) for event, time, error in rows]

    refused = attempts(*(("a", time, "no") for time in range(1, 21)), ("b", 21, "no"), ("b", 22, "no"))
    assert retry_times(pb.Subscription(), refused) == {"a": 920, "b": 24}
    later = attempts(("c", 23, ""), ("b", 24, "no"))
    assert retry_times(pb.Subscription(), refused + later) == {"a": 0, "b": 25}


def test_slack_gets_names_and_subjects_as_text(main, receiver, monkeypatch):
    monkeypatch.setenv("BENCHGATE_PUBLIC_URL", "https://bench.example.com")
    main.subscribe("chat", "--slack", f"{receiver.url}/services/T1/B2/abc3")
    regress(main, HOSTILE, subject=HOSTILE)
    (post,) = eventually(lambda: receiver.posts)
    header, section = (block["text"]["text"] for block in post.json["blocks"])
    notification = post.json["text"]
    assert re.fullmatch(r"Regression found: `[^`<>\n]+` `time` \d+% slower", notification)
    assert (post.path, header) == ("/services/T1/B2/abc3", "Regression found")
    (link,) = re.findall("<[^>]*>", section)
    assert link.startswith("<https://bench.example.com/benchmark?")
    rest = section.replace(link, "") + notification
    assert not re.search(r"@\w|://|example\.com", rest)
    assert "*" not in re.sub("`[^`\n]*`", "", rest)
    assert "`c20`" in rest
    assert "% slower" in rest
    eventually(lambda: not status(main, "chat")["pending"])


def test_slack_follows_no_redirect(main, receiver):
    receiver.answer = lambda post: 307
    main.subscribe("chat", "--slack", f"{receiver.url}/services/T1/B2/abc3")
    regress(main)
    eventually(lambda: status(main, "chat")["failed_attempts"])
    assert {post.path for post in receiver.posts} == {"/services/T1/B2/abc3"}


def test_mail_is_plain_text_to_the_one_recipient(main, monkeypatch):
    with mail_server() as (port, messages):
        monkeypatch.setenv("BENCHGATE_MAIL_URL", f"mailto://127.0.0.1:{port}?from=benchgate@example.com")
        monkeypatch.setenv("BENCHGATE_ALERT_TARGETS", "*@example.com")
        main.subscribe("mail", "--mail", "team@example.com")
        regress(main, HOSTILE, subject=HOSTILE)
        ((recipients, message),) = eventually(lambda: messages)
    assert (recipients, message["Bcc"], message.get_content_type()) == (
        ["team@example.com"],
        None,
        "text/plain",
    )
    assert message["Subject"].startswith("[benchgate] Regression found")
    body = message.get_content()
    assert message["X-Benchgate-Event"] in body
    assert "Commit c20" in body
    assert not re.search(r"@\w|://|www\.e", body + message["Subject"])


@pytest.mark.parametrize(("option", "setting"), [("", "tls_context"), ("&mode=ssl", "ssl_context")])
def test_mail_logs_in_over_tls_and_only_to_a_trusted_server(monkeypatch, tmp_path, option, setting):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    check_login = Mock(return_value=AuthResult(success=True))
    with mail_server(**{setting: context}, authenticator=check_login, auth_require_tls=not option) as (
        port,
        sent,
    ):
        monkeypatch.setenv(
            "BENCHGATE_MAIL_URL", f"mailtos://me%40x:p%2Fw@127.0.0.1:{port}?from=a+b@example.com{option}"
        )
        with pytest.raises(ssl.SSLCertVerificationError):
            MailServer().send("team@example.com", "slower", "2 µs", "1", 30)
        check_login.assert_not_called()
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        MailServer().send("team@example.com", "slower", "2 µs", "1", 30)
    ((_, message),) = sent
    assert tuple(check_login.call_args.args[-1]) == (b"me@x", b"p/w")
    assert (message["From"], message.get_content().strip()) == ("a+b@example.com", "2 µs")


def test_the_mail_server_its_login_and_the_sender_s_name_may_be_options(monkeypatch):
    check_login = Mock(return_value=AuthResult(success=True))
    with mail_server(authenticator=check_login, auth_require_tls=False) as (port, sent):
        options = "from=a@example.com&name=Bench%20Gate&smtp=127.0.0.1&user=me&pass=word"
        monkeypatch.setenv("BENCHGATE_MAIL_URL", f"mailto://127.0.0.2:{port}?{options}")
        MailServer().send("team@example.com", "slower", "text", "1", 30)
    assert tuple(check_login.call_args.args[-1]) == (b"me", b"word")
    assert sent[0][1]["From"] == "Bench Gate <a@example.com>"


@pytest.mark.parametrize(
    "rest",
    ["host", "host:x?from=a@b.c", "?from=a@b.c", "host?from=a@b.c&bcc=d@e.f", "host:1?from=a@b.c&mode=x"],
)
def test_a_mail_server_that_is_not_understood_is_refused_without_its_password(main, monkeypatch, rest):
    monkeypatch.setenv("BENCHGATE_MAIL_URL", f"mailtos://me:hidden@{rest}")
    refusal = main.project.benchgate("alerts", "subscribe", "post", "--mail", "team@example.com").err
    assert ("is not of the form" in refusal, "hidden" in refusal) == (True, False)


def test_a_target_that_the_operator_no_longer_allows_gets_nothing(main, receiver, monkeypatch):
    main.subscribe("hook", "--webhook", receiver.url)
    monkeypatch.delenv("BENCHGATE_ALERT_TARGETS")
    regress(main)
    assert "BENCHGATE_ALERT_TARGETS" in eventually(lambda: status(main, "hook")["last_error"])
    assert receiver.posts == []
    assert main.project.benchgate("alerts", "subscribe", "other", "--webhook", receiver.url).code == 2


@pytest.mark.parametrize(
    ("target", "is_allowed"),
    [
        ("https://hooks.example.com/team", True),
        ("https://HOOKS.example.com:443/team/a?key=b", True),
        ("https://a.ci.example.com/x", True),
        ("team@example.com", True),
        ("http://hooks.example.com/team", False),
        ("https://hooks.example.com:8443/team", False),
        ("https://hooks.example.com/teams", False),
        ("https://hooks.example.com/team/../admin", False),
        ("https://hooks.example.com/team/%2e%2e/admin", False),
        ("https://hooks.example.com.example.org/team", False),
        ("https://hooks.example.com@example.org/team", False),
        ("https://example.org\\@hooks.example.com/team", False),
        ("https://example.org/.ci.example.com", False),
        ("https://example.org#.ci.example.com", False),
        ("team@example.org", False),
        ("a@example.org,team@example.com", False),
    ],
)
def test_the_allowlist(monkeypatch, target, is_allowed):
    allowed = "https://hooks.example.com/team https://*.ci.example.com *@example.com"
    monkeypatch.setenv("BENCHGATE_ALERT_TARGETS", allowed)
    monkeypatch.setenv("BENCHGATE_MAIL_URL", "mailto://localhost?from=a@example.com")
    subscription = pb.Subscription(
        channel=pb.CHANNEL_WEBHOOK if "/" in target else pb.CHANNEL_MAIL, target=target
    )
    if is_allowed:
        check_target(subscription)
    else:
        with pytest.raises(InvalidInput):
            check_target(subscription)


def test_embedded_commands_deliver_and_the_next_one_retries(embedded_project, receiver, tmp_path):
    project = embedded_project
    commits = [project.commit() for _ in range(22)]
    rows = [
        f"{commit},BenchmarkParse,time,{100 + index % 3 / 10},ns" for index, commit in enumerate(commits[:20])
    ]
    (tmp_path / "old.csv").write_text("\n".join(["commit,name,metric,value,unit", *rows]))
    project.ok("import", tmp_path / "old.csv", "--machine", "box")
    project.ok("alerts", "subscribe", "hook", "--webhook", receiver.url)
    receiver.answer = lambda post: 503
    for commit in commits[20:]:
        project.measure("--machine", "box", "--commit", commit, only=["Parse"], Parse=200)
    assert receiver.posts[0].json["data"]["commit"] == commits[20]

    receiver.answer = lambda post: 200
    eventually(lambda: not project.ok("alerts", "--json").json["subscriptions"][0]["pending"])
    assert len({post.headers["webhook-id"] for post in receiver.posts}) == 1


def test_a_url_and_secret_in_variables_are_used_and_never_stored(main, receiver, monkeypatch):
    secret = "whsec_" + "c2VjcmV0" * 4
    monkeypatch.setenv("BENCHGATE_SECRET_URL", f"{receiver.url}/hidden")
    monkeypatch.setenv("BENCHGATE_SECRET_KEY", secret)
    main.subscribe("hook", "--webhook", "env:BENCHGATE_SECRET_URL", "--secret", "env:BENCHGATE_SECRET_KEY")
    regress(main)
    (post,) = eventually(lambda: receiver.posts)
    assert (post.path, Webhook(secret).verify(post.body, post.headers)["type"]) == ("/hidden", "alert.opened")
    stored = repr(main.host.store.database.rows("SELECT rule FROM alert_rules"))
    assert "env:BENCHGATE_SECRET_KEY" in stored
    assert secret not in stored
    assert status(main, "hook")["target"] == "env:BENCHGATE_SECRET_URL"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("PATH", "starts with BENCHGATE_SECRET_"),
        ("BENCHGATE_SECRET_UNSET", "is not set"),
        ("BENCHGATE_SECRET_FAR", "may not go to"),
    ],
)
def test_a_variable_must_be_meant_for_it_set_and_allowed(main, receiver, monkeypatch, name, cause):
    monkeypatch.setenv("BENCHGATE_SECRET_FAR", "https://example.com/hidden")
    outcome = main.project.benchgate("alerts", "subscribe", "hook", "--webhook", f"env:{name}")
    assert cause in outcome.err
    assert "hidden" not in outcome.err


def test_a_variable_s_value_is_not_shown_by_giving_it_as_a_mail_address(main, monkeypatch):
    monkeypatch.setenv("BENCHGATE_SECRET_URL", "https://example.com/hidden")
    outcome = main.project.benchgate("alerts", "subscribe", "post", "--mail", "env:BENCHGATE_SECRET_URL")
    assert "not one mail address" in outcome.err
    assert "hidden" not in outcome.err


def test_a_ci_job_s_own_store_takes_no_secret(embedded_project):
    project, url = embedded_project, "https://example.com/services/T/B/X"
    project.env |= {"CI": "true", "BENCHGATE_ALERT_TARGETS": url, "BENCHGATE_SECRET_CHAT": url}
    for target in (["--slack", url], ["--webhook", "env:BENCHGATE_SECRET_CHAT"]):
        assert "may hold no secret" in project.benchgate("alerts", "subscribe", "chat", *target).err
    project.ok("alerts", "subscribe", "chat", "--slack", "env:BENCHGATE_SECRET_CHAT")
