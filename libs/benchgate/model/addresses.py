"""Network addresses, for both ends of a connection."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path

from benchgate.errors import InvalidInput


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
