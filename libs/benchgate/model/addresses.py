"""Network addresses, and the web addresses of benchgate's pages and of commits on a forge."""

import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode

from benchgate.errors import InvalidInput

PUBLIC_URL_VARIABLE = "BENCHGATE_PUBLIC_URL"

_FORGE_PATH = re.compile(r"[a-z0-9-]+(\.[a-z0-9-]+)+(/[\w.~-]+){2,}", re.ASCII)
# Imported histories may number their commits, padded with zeros to the length of a hash.
_REAL_HASH = re.compile(r"(?!0{10})[0-9a-f]{40,64}")


@dataclass(frozen=True, slots=True)
class Tls:
    certificate: Path  # PEM, with any intermediates
    key: Path


def split_address(address: str) -> tuple[str, int]:
    host, colon, port = address.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise InvalidInput(f"{address} is not HOST:PORT, such as 127.0.0.1:7420")
    return host, int(port)


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def public_url() -> str:
    """Returns the pages' public address, ending in a slash, or nothing if the operator has not set one."""
    url = os.environ.get(PUBLIC_URL_VARIABLE, "").strip().rstrip("/")
    return f"{url}/" if url else ""


def check_public_url() -> None:
    if (url := public_url()) and not re.fullmatch(r"https?://[^\s/?#@]+/[^\s?#]*", url):
        raise InvalidInput(
            f"{PUBLIC_URL_VARIABLE} is not the pages' address, such as https://bench.example.com/; "
            "it takes no password, query or fragment"
        )


def page_path(path: str, query: Mapping[str, object]) -> str:
    """Returns a page's address relative to the pages' root, without the query's empty values."""
    text = urlencode({key: value for key, value in query.items() if value}, doseq=True, quote_via=quote)
    return f"{path}?{text}" if text else path


def page_url(path: str, query: Mapping[str, object]) -> str:
    root = public_url()
    return root + page_path(path, query) if root else ""


def line_url(repository: str, commit: str, file: str, line: int) -> str:
    """Returns the page of a file's line on a forge, or nothing as `commit_url` does."""
    if not commit_url(repository, commit) or ".." in file.split("/"):
        return ""
    host = repository.partition("/")[0]
    if host == "bitbucket.org":
        return f"https://{repository}/src/{commit}/{quote(file)}#lines-{line}"
    view = "-/blob" if "gitlab" in host else "blob"
    return f"https://{repository}/{view}/{commit}/{quote(file)}#L{line}"


def commit_url(repository: str, commit: str) -> str:
    """Returns the commit's page on GitHub, GitLab, Gitea or Bitbucket, or nothing if the names cannot be a forge's."""
    if not (_FORGE_PATH.fullmatch(repository) and _REAL_HASH.fullmatch(commit)):
        return ""
    view = "commits" if repository.startswith("bitbucket.org/") else "commit"
    return f"https://{repository}/{view}/{commit}"


def service_address(server: str, service: str) -> str:
    """Returns one service's address, or nothing, from HOST:PORT or a list such as `ingest=HOST:PORT,gate=...`."""
    entries = dict(entry.strip().rpartition("=")[::2] for entry in server.split(","))
    return entries.get(service) or entries.get("", "")


def server_host(server: str) -> str:
    """Returns the host by which a server is known: its gate's."""
    target = service_address(server, "gate").rstrip("/").rpartition("://")[2]
    return re.sub(r":[0-9]+$", "", target).lower()


def audience_of(server: str) -> str:
    """Returns the audience of OIDC tokens for a server. One that chose its own could ask for a cloud's."""
    return f"https://{server_host(server)}"


def pull_request_url(repository: str, number: int) -> str:
    """Returns a pull request's page, or nothing unless the host's name says which forge it is."""
    host = repository.partition("/")[0]
    paths = {"github": "pull", "gitlab": "-/merge_requests", "bitbucket.org": "pull-requests"}
    path = next((path for forge, path in paths.items() if forge in host), "")
    return f"https://{repository}/{path}/{number}" if path and _FORGE_PATH.fullmatch(repository) else ""
