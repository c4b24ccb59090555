"""A backup cannot know which of its tokens were revoked later, so none works until the operator says so."""

from contextlib import closing

from benchgate.store import Database
from benchgate.store.server import Server
from benchgate.store.tokens import TokenTable, secret_hash
from tests.support.project import Project
from tests.support.served import served

KEPT, LEAKED, OLD, SHARED, BANNED, NEW = (letter * 32 for letter in "abcdef")


def token_id(secret):
    return secret_hash(secret)[:12]


def store_with(new_database, operate, secrets, revoked):
    url = new_database()
    for secret in secrets:
        operate(url, "migrate", ADMIN_TOKEN=secret)
    with closing(Database.server(Server(url))) as database:
        for secret in revoked:
            TokenTable(database).revoke(token_id(secret))
    return url


def test_restored_tokens_wait_for_the_operator(new_database, operate, tmp_path):
    source = store_with(new_database, operate, [KEPT, LEAKED, OLD, SHARED, BANNED], revoked=[OLD])
    operate(source, "backup", "create", tmp_path / "backup.zip")
    target = store_with(new_database, operate, [SHARED, BANNED, OLD], revoked=[BANNED])
    assert "token resume" in operate(target, "backup", "restore", tmp_path / "backup.zip").stderr
    assert "stays suspended" in operate(target, "migrate", ADMIN_TOKEN=LEAKED).output
    operate(target, "migrate", ADMIN_TOKEN=NEW)

    with served(target) as host:

        def token(secret, *arguments):
            return Project(tmp_path, host.address, "", {"BENCHGATE_TOKEN": secret}).benchgate(
                "token", *arguments
            )

        def working():
            return [
                each for each in ("", KEPT, LEAKED, OLD, SHARED, BANNED, NEW) if token(each, "list").code == 0
            ]

        assert working() == [SHARED, NEW]
        assert token(NEW, "list").out.count("suspended") == 2
        assert "is suspended" in token(LEAKED, "resume", token_id(LEAKED)).err
        assert "revoked for good" in token(NEW, "resume", token_id(BANNED)).err
        assert token(NEW, "resume", token_id(KEPT)).code == 0
        assert working() == [KEPT, SHARED, NEW]


def test_a_server_whose_tokens_are_all_suspended_is_closed_to_all_but_its_owner(
    new_database, operate, tmp_path
):
    operate(store_with(new_database, operate, [KEPT], []), "backup", "create", tmp_path / "backup.zip")
    operate(target := new_database(), "backup", "restore", tmp_path / "backup.zip")
    with served(target) as host:
        stranger, owner = (Project(tmp_path, address, "") for address in (host.address, host.local_address))
        assert "needs a valid token" in stranger.benchgate("token", "list").err
        owner.ok("token", "resume", token_id(KEPT))
        Project(tmp_path, host.address, "", {"BENCHGATE_TOKEN": KEPT}).ok("token", "list")
