"""`benchgate migrate`."""

from benchgate.store import Database
from benchgate.store.server import Server
from benchgate.store.tokens import TokenTable, secret_hash
from benchgate.v1.tokens_pb2 import ROLE_ADMIN

SECRET = "0123456789abcdef" * 2


def test_admin_token_is_registered_once_and_a_revoked_one_stays_revoked(new_database, operate):
    url = new_database()
    short = operate(url, "migrate", ADMIN_TOKEN=SECRET[1:])
    assert short.exit_code == 2
    outputs = [operate(url, "migrate", ADMIN_TOKEN=f"{SECRET}\n").output for _ in range(2)]
    assert ["Registered" in output for output in outputs] == [True, False]
    assert SECRET[1:] not in "".join([short.output, *outputs])
    tokens = TokenTable(Database.server(Server(url)))
    token = tokens.by_hash()[secret_hash(SECRET)]
    assert (token.roles, token.repositories) == ([ROLE_ADMIN], ["*"])
    tokens.revoke(token.id)
    assert "was revoked" in operate(url, "migrate", ADMIN_TOKEN=SECRET).output
    assert tokens.by_hash(fresh=True)[secret_hash(SECRET)].revoked


def test_store_of_a_newer_release_is_refused_by_every_command(new_database, operate, tmp_path):
    url = new_database()
    operate(url, "migrate")
    operate(url, "backup", "create", tmp_path / "old.zip")
    Database.server(Server(url)).command("INSERT INTO migrations (version, name) VALUES (9999, 'future')")
    for command in (
        ["migrate"],
        ["serve", "--listen", "127.0.0.1:0"],
        ["backup", "create", tmp_path / "new.zip"],
        ["backup", "restore", tmp_path / "old.zip"],
    ):
        refused = operate(url, *command)
        assert refused.exit_code == 2
        assert "newer release" in refused.output
