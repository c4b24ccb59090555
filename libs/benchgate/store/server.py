"""A ClickHouse server: how to reach it, and which of its failures are worth another try."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from clickhouse_connect.driver.exceptions import OperationalError

from benchgate.errors import InvalidInput

# These are also the options that the URL's query may set. A long query is kept alive by its progress reports.
_CLIENT_DEFAULTS = {"connect_timeout": "5", "send_receive_timeout": "30", "compress": "false"}

QUORUM_SETTINGS = {
    "insert_quorum": "auto",  # a majority of the replicas
    "insert_quorum_timeout": 20_000,  # milliseconds; ClickHouse gives up before the client does
    "insert_quorum_parallel": 0,  # without this, the next setting does nothing
    "select_sequential_consistency": 1,
    # By default, DDL waits for every replica and then fails. One that is down catches up from Keeper's log.
    "distributed_ddl_output_mode": "throw_only_active",
}
# A table takes one quorum write at a time, and a replica that lacks the last one refuses to read.
BRIEF_FAILURES = frozenset({"UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE", "REPLICA_IS_NOT_IN_QUORUM"})

_PASSING_FAILURES = BRIEF_FAILURES | {
    "ABORTED",
    "CANNOT_SCHEDULE_TASK",
    "KEEPER_EXCEPTION",
    "MEMORY_LIMIT_EXCEEDED",
    "NETWORK_ERROR",
    "NOT_ENOUGH_SPACE",
    "NO_ZOOKEEPER",
    "QUERY_WAS_CANCELLED",
    "SERVER_OVERLOADED",
    "SOCKET_TIMEOUT",
    "TABLE_IS_READ_ONLY",
    "TIMEOUT_EXCEEDED",
    "TOO_FEW_LIVE_REPLICAS",
    "TOO_MANY_PARTS",
    "TOO_MANY_SIMULTANEOUS_QUERIES",
    "UNKNOWN_STATUS_OF_INSERT",
}
# An operator can mend these while the services run, so the work must wait and not be given up.
_CURES = {
    "AUTHENTICATION_FAILED": "check the user in BENCHGATE_CLICKHOUSE_URL, and BENCHGATE_CLICKHOUSE_PASSWORD",
    "REQUIRED_PASSWORD": "set BENCHGATE_CLICKHOUSE_PASSWORD",
    "ACCESS_DENIED": "grant the user all rights on the database in BENCHGATE_CLICKHOUSE_URL",
    "UNKNOWN_DATABASE": "create the database that BENCHGATE_CLICKHOUSE_URL names",
}


@dataclass(frozen=True, slots=True)
class Server:
    url: str = field(repr=False)
    password: str = field(default="", repr=False)  # wins over one in the URL
    ca_file: Path | None = None
    replicated: bool = False

    def client_arguments(self) -> dict[str, Any]:
        """The driver is never given the URL: it quotes parts of one in errors, and ignores `https`."""
        arguments = _split_url(self.url)
        if not arguments:
            raise InvalidInput(
                "BENCHGATE_CLICKHOUSE_URL is not http[s]://[USER@]HOST[:PORT][/DATABASE], with no options but "
                f"{', '.join(_CLIENT_DEFAULTS)}; a password is best put in BENCHGATE_CLICKHOUSE_PASSWORD"
            )
        if self.ca_file and arguments["interface"] != "https":
            raise InvalidInput("BENCHGATE_CLICKHOUSE_CA is set, so BENCHGATE_CLICKHOUSE_URL must be https://")
        return arguments | {
            "password": self.password or arguments["password"],
            "ca_cert": self.ca_file and str(self.ca_file),
        }


def _split_url(url: str) -> dict[str, Any] | None:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:  # its message may quote the password
        return None
    options = dict(parse_qsl(parts.query))
    if (
        parts.scheme not in ("http", "https")
        or not parts.hostname
        # An unescaped / ? or # in a password would turn the rest of it into a port, a database or an option.
        or "@" in parts.path + parts.query + parts.fragment
        or not options.keys() <= _CLIENT_DEFAULTS.keys()
        or not all(text.isdecimal() for name, text in options.items() if name.endswith("timeout"))
    ):
        return None
    return (_CLIENT_DEFAULTS | options) | {
        "interface": parts.scheme,
        "host": parts.hostname,
        "port": port,
        "username": unquote(parts.username or "default"),
        "password": unquote(parts.password or ""),
        "database": unquote(parts.path.strip("/")) or None,
    }


def why_unavailable(error: Exception) -> str:
    """What to tell the caller, or "" when trying again cannot help."""
    name, text = getattr(error, "name", None), str(error)
    if name in _CURES:
        return f"ClickHouse refused ({name}); {_CURES[name]}"
    if name in _PASSING_FAILURES:
        return f"ClickHouse cannot do this just now ({name}); try again, and see its log if this lasts"
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return "ClickHouse's certificate is not trusted for this host; check BENCHGATE_CLICKHOUSE_CA"
    if not getattr(error, "code", None) and (status := re.search(r"received HTTP status (\d+)", text)):
        return f"HTTP {status[1]} came from something in front of ClickHouse; check BENCHGATE_CLICKHOUSE_URL"
    if isinstance(error, OperationalError) and not error.code:
        return "ClickHouse cannot be reached; check BENCHGATE_CLICKHOUSE_URL"
    return ""
