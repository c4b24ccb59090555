"""Runs programs that CodSpeed's plugins instrument. They mark each benchmark with Callgrind's client requests."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from benchgate_runner.drivers.callgrind import Dump
from benchgate_runner.drivers.compiled.binary import find_executable
from benchgate_runner.drivers.driver import DriverError, Site
from benchgate_runner.drivers.launchers import find_program

# Every release of the plugins knows this name of the mode, which later ones also call "simulation".
VARIABLES = {"CODSPEED_ENV": "runner", "CODSPEED_RUNNER_MODE": "instrumentation"}

_MARKED = re.compile(r"desc: Trigger: Client Request: (?!Metadata: )(.+)")
# With this, a plugin for Node writes the flags that it needs to the file, and exits.
_INTROSPECTION = "__CODSPEED_NODE_CORE_INTROSPECTION_PATH__"


def benchmark_of(dump: Dump) -> str:
    """Returns the name that the program gave the dump, or nothing."""
    return found[1] if (found := _MARKED.match(dump.trigger)) else ""


def with_node_flags(command: Sequence[str], site: Site) -> list[str] | None:
    """Returns the command so that Node gets the flags that a plugin asks for, or None if none does."""
    manifests = (each / "package.json" for each in (site.folder, *site.folder.parents))
    place = find_program(command, "node")
    node = find_executable("node" if place is None else command[place], site)
    if not (node and any(each.is_file() and b'"@codspeed/' in each.read_bytes() for each in manifests)):
        return None
    folder = Path(mkdtemp(dir=site.scratch))
    answer, script = folder / "flags.json", folder / "node"
    with suppress(DriverError):
        site.run(command, None, **VARIABLES, **{_INTROSPECTION: str(answer)})
    if not answer.exists():
        return None
    # NODE_OPTIONS does not take them.
    script.write_text(
        f'#!/bin/sh\nexec {shlex.join([str(node), *json.loads(answer.read_bytes())["flags"]])} "$@"\n'
    )
    script.chmod(0o755)
    words = [str(script) if number == place else word for number, word in enumerate(command)]
    return ["env", f"PATH={folder}{os.pathsep}{site.environment.get('PATH', os.defpath)}", *words]
