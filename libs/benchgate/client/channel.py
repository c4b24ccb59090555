"""Opens a gRPC channel, and keeps the token from crossing a network in clear text."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc

from benchgate.client.oidc import GitHubIdentity
from benchgate.errors import InvalidInput
from benchgate.model.addresses import audience_of, is_loopback, split_address

TOKEN_VARIABLE = "BENCHGATE_TOKEN"

_OPTIONS = [
    ("grpc.max_receive_message_length", 64 << 20),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


@dataclass(frozen=True, slots=True)
class Credentials:
    token: str = field(default="", repr=False)
    ca_file: Path | None = None  # for a certificate that no public authority signed
    allow_plaintext: bool = False
    identity: GitHubIdentity | None = None  # gives the token if there is none

    @classmethod
    def from_environment(cls, server: str = "") -> "Credentials":
        ca_file = os.environ.get("BENCHGATE_CA_FILE")
        return cls(
            os.environ.get(TOKEN_VARIABLE, "").strip(),
            Path(ca_file) if ca_file else None,
            os.environ.get("BENCHGATE_ALLOW_PLAINTEXT") == "1",
            GitHubIdentity.from_environment(audience_of(server)) if server else None,
        )

    def current_token(self) -> str:
        return self.token or (self.identity.token() if self.identity else "")


def open_channel(address: str, credentials: Credentials | None, server: str = "") -> grpc.Channel:
    """Returns a channel with TLS beyond loopback and none on it, unless the address has https:// or http://.

    `server` lists all addresses, where this is one service's.
    """
    if address.startswith("unix:"):
        # Without credentials of its own, a caller on the private socket is the store's owner.
        channel = grpc.insecure_channel(address, _OPTIONS)
        return grpc.intercept_channel(channel, _Headers(credentials))
    credentials = credentials or Credentials.from_environment(server or address)
    scheme, _, target = address.rstrip("/").rpartition("://")
    if scheme not in ("", "http", "https") or "@" in target:
        raise InvalidInput(
            f"give the server as HOST:PORT or https://HOST:PORT, and its token in {TOKEN_VARIABLE}"
        )
    if scheme == "https" and not target.rpartition(":")[2].isdecimal():
        target += ":443"
    is_local = is_loopback(split_address(target)[0])
    options = [*_OPTIONS, ("grpc.enable_http_proxy", int(not is_local))]
    if scheme == "https" or not (scheme or is_local):
        if credentials.ca_file and not credentials.ca_file.exists():
            raise InvalidInput(
                f"BENCHGATE_CA_FILE names {credentials.ca_file}, which is missing; check the path"
            )
        authority = credentials.ca_file.read_bytes() if credentials.ca_file else None
        channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(authority), options)
    elif (credentials.token or credentials.identity) and not (is_local or credentials.allow_plaintext):
        raise InvalidInput(
            f"the token would go to {target} in clear text; use https://, "
            "or set BENCHGATE_ALLOW_PLAINTEXT=1 on a network that you trust"
        )
    else:
        channel = grpc.insecure_channel(target, options)
    return grpc.intercept_channel(channel, _Headers(credentials))


class _Headers(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    def __init__(self, credentials: Credentials | None) -> None:
        if credentials and not (credentials.token.isascii() and credentials.token.isprintable()):
            raise InvalidInput("the token has characters that no token has; copy it again")
        self._credentials = credentials

    def _add(self, continuation: Callable[[Any, Any], Any], client_call_details: Any, request: Any) -> Any:
        metadata = list(client_call_details.metadata or ())
        if self._credentials:
            metadata.append(("authorization", f"Bearer {self._credentials.current_token()}".strip()))
        return continuation(client_call_details._replace(metadata=metadata), request)

    intercept_unary_unary = intercept_unary_stream = _add
    intercept_stream_unary = intercept_stream_stream = _add  # type: ignore[assignment]
