"""The files that Valgrind's callgrind and cachegrind write."""

import re
from collections.abc import Iterator

from benchgate.errors import InvalidInput
from benchgate.formats.document import Document
from benchgate.formats.model import Output
from benchgate.formats.results import with_parameters
from benchgate.formats.valgrind import counter_results

HARNESS = "callgrind"
_OPENING = re.compile(r"\n(?:# callgrind format|version: 1\n|desc: I1 cache:|cmd: .*\nevents: )")
_HEADER = re.compile(r"\n(cmd|events|summary|totals|creator|part|thread):(.*)")
_BUILD_HASH = re.compile(r"-[0-9a-f]{16}$")  # Cargo's, after an executable's name


def read(document: Document) -> Iterator[Output]:
    log = document.log
    # Gungraun's summary has the same counts as the files beside it, under the benchmark's own name.
    if not _OPENING.match(log) or (document.path and document.path.with_name("summary.json").exists()):
        return
    headers: dict[str, list[str]] = {}
    for key, text in _HEADER.findall(log):
        headers.setdefault(key, []).append(text.strip())
    if "events" not in headers and "creator" not in headers:
        return
    creator = headers.get("creator", [""])[0]
    # Callgrind ends each part with its totals, and cachegrind the file with its summary.
    closing = headers.get("totals" if creator.startswith("callgrind") else "summary", [])
    if not (closing and len(closing) == len(headers.get("events", [])) and log.endswith("\n")):
        raise InvalidInput("is truncated: its totals are missing; let Valgrind finish")
    totals = dict.fromkeys(headers["events"][0].split(), 0.0)
    for line in closing:
        if not re.fullmatch(r"[0-9 ]+", line):
            raise InvalidInput(f"the totals {line!r} are not numbers; run Valgrind again")
        for event, count in zip(list(totals), line.split(), strict=False):  # trailing zeros are left out
            totals[event] += float(count)
    results = counter_results(_name(headers), {"": {event: (total, "") for event, total in totals.items()}})
    yield Output(HARNESS, list(results), toolchain={"valgrind": creator} if creator else {})


def _name(headers: dict[str, list[str]]) -> str:
    """The command without the executable's folder, which differs between machines."""
    executable, _, arguments = headers.get("cmd", [""])[0].partition(" ")
    command = f"{_BUILD_HASH.sub('', executable.rpartition('/')[2])} {arguments}".strip()
    dump = {key: headers[key][0] for key in ("part", "thread") if headers.get(key, ["1"])[0] != "1"}
    return with_parameters(command, dump)
