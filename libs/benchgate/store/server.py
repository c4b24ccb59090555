"""A ClickHouse server: its URL, and the settings for its replicas."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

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


@dataclass(frozen=True, slots=True)
class Server:
    url: str = field(repr=False)
    password: str = field(default="", repr=False)  # wins over one in the URL
    ca_file: Path | None = None
    replicated: bool = False

    def client_arguments(self) -> dict[str, Any]:
        """Returns the driver's arguments. Given the URL itself, it would quote that in errors and ignore `https`."""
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
