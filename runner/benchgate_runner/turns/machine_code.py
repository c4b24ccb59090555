"""A program's functions as objdump shows them, less all that depends on where things lie in memory."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

_FUNCTION = re.compile(r"^([0-9a-f]+) <(.*)>:\n((?:.+\n)*)", re.MULTILINE)
_COMMENT = re.compile(r"\s+(//|# ).*")
_PADDING = re.compile(r"\b(nop[wl]?|int3|udf)\b|xchg +%ax,%ax|\.\.\.$")
_TARGET = re.compile(r"\b[0-9a-f]+ <(.*?)([+-]0x[0-9a-f]+)?>$")
_FROM_HERE = re.compile(r"-?0x[0-9a-f]+\(%rip\)")
_READS_ONLY = ("st", "cmp", "cb", "tb", "tst")  # Arm instructions that leave their first register as it is


@dataclass(slots=True)
class Code:
    """The functions of one name."""

    addresses: list[int] = field(default_factory=list)
    instructions: list[str] = field(default_factory=list)


def read_listing(listing: str, names: Collection[str]) -> dict[str, Code]:
    """Returns these functions from the output of `objdump -d --no-show-raw-insn`."""
    found: dict[str, Code] = defaultdict(Code)
    for address, name, body in map(re.Match.groups, _FUNCTION.finditer(listing)):
        if name in names:
            found[name].addresses.append(int(address, 16))
            found[name].instructions += _without_addresses(body.splitlines())
    return dict(found)


def _without_addresses(lines: Iterable[str]) -> Iterator[str]:
    pages: set[str] = set()  # Arm puts an address's page in a register, and adds the rest where it uses that
    for line in lines:
        text = " ".join(_COMMENT.sub("", line.partition(":\t")[2]).split())
        if not text or _PADDING.search(text):
            continue
        verb, _, operands = text.partition(" ")
        first = "x" + operands.partition(",")[0][1:] if operands[:1] in "xw" else ""
        if verb == "adrp":
            pages.add(first)
            continue
        for page in pages:
            text = re.sub(rf"(\[{page}|^add \w+, {page})\b(, #\w+)?", r"\1", text)
        if not verb.startswith(_READS_ONLY):
            pages.discard(first)
        yield _TARGET.sub(r"\1", _FROM_HERE.sub("(%rip)", text))
