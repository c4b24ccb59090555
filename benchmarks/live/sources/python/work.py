"""The code under test. Each function takes time in proportion to its constant."""

import hashlib
import time
from concurrent.futures import Executor

CHECKSUM_WORK = 100
PARSE_WORK = 40
ALLOCATE_WORK = 2000
DERIVE_WORK = 20000
POLL_WORK = 20
LOOKUP_WORK = 4000
SORT_WORK = 40
COPY_WORK = 100
SIMULATE_WORK = 1300
MULTIPLY_WORK = 20
FORMAT_WORK = 400
RECURSE_WORK = 20

_BYTES = bytes(number % 251 for number in range(CHECKSUM_WORK))


def checksum() -> int:
    total = 0
    for byte in _BYTES:
        total ^= byte
    return total


def parse(line: str) -> int:
    return sum(int(field) for _ in range(PARSE_WORK) for field in line.split(","))


def allocate() -> None:
    for _ in range(ALLOCATE_WORK):
        chain = None
        for number in range(8):
            chain = {"number": number, "next": [chain]}


def derive(threads: Executor) -> list[bytes]:
    return list(
        threads.map(lambda key: hashlib.pbkdf2_hmac("sha256", key, b"salt", DERIVE_WORK), [b"a", b"b"])
    )


def poll() -> None:
    for _ in range(POLL_WORK):
        time.sleep(0.0002)


def build_index() -> dict[int, int]:
    order = sorted(range(1024), key=lambda key: hashlib.pbkdf2_hmac("sha256", b"%d" % key, b"salt", 400))
    return dict(zip(order, order[1:] + order[:1], strict=True))


def lookup(index: dict[int, int]) -> int:
    key = 0
    for _ in range(LOOKUP_WORK):
        key = index[key]
    return key


def sort(numbers: list[int]) -> None:
    for _ in range(SORT_WORK):
        sorted(numbers)


def copy(source: bytearray, target: bytearray) -> None:
    for _ in range(COPY_WORK):
        target[:] = source


def simulate() -> float:
    share = 0.3
    for _ in range(SIMULATE_WORK):
        for _ in range(20000):
            share = 3.9 * share * (1.0 - share)
    return share


def multiply(matrix: list[list[float]]) -> None:
    for _ in range(MULTIPLY_WORK):
        [[sum(map(float.__mul__, row, column)) for column in matrix] for row in matrix]


def format_rows(price: float) -> None:
    for _ in range(FORMAT_WORK):
        f"{price:10,.2f} for {price / 7:.1f} kg".upper()


def recurse() -> int:
    return sum(_paths(12) for _ in range(RECURSE_WORK))


def _paths(stairs: int) -> int:
    return 1 if stairs < 2 else _paths(stairs - 1) + _paths(stairs - 2)
