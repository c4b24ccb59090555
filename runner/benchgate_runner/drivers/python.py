"""What the drivers of Python harnesses share: putting `python_agent` where the harness can import it."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from benchgate_runner.drivers.driver import Driver

AGENT = "benchgate_agent"

_DROPS_VARIABLES = re.compile(r"-[A-Za-z]*[IE][A-Za-z]*|-i|--ignore-environment|(-u|--unset=)?PYTHONPATH")


def passes_variables(launchers: Sequence[str]) -> bool:
    """Returns whether PYTHONPATH reaches the harness, which it does not after `python -I` or `env -i`."""
    return not any(map(_DROPS_VARIABLES.fullmatch, launchers))


class PythonDriver(Driver):
    is_resident = True

    @cached_property
    def _agent_folder(self) -> Path:
        """A folder that holds only the agent, so that the harness can import nothing else of benchgate's."""
        folder = self.site.scratch / "agent"
        source = Path(__file__).with_name("python_agent")
        shutil.copytree(
            source, folder / AGENT, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
        )
        return folder

    def _with_agent(self, launchers: Sequence[str]) -> list[str]:
        """Returns these words, with the agent in any PYTHONPATH that they set."""
        return [
            f"PYTHONPATH={self._search_path(word.partition('=')[2])}"
            if word.startswith("PYTHONPATH=")
            else word
            for word in launchers
        ]

    def _variables(self, seed: object = None, **own: str) -> dict[str, str]:
        """Returns what the agent needs in its environment. A seed is for PYTHONHASHSEED, unless the user sets it."""
        variables = {
            "PYTHONPATH": self._search_path(self.site.environment.get("PYTHONPATH", "")),
            "BENCHGATE_SCRATCH": str(self.site.scratch),
        }
        if seed is not None and not self.site.environment.get("PYTHONHASHSEED"):
            variables["PYTHONHASHSEED"] = str(seed)
        return variables | own

    def _written(self, names: Sequence[str]) -> str:
        """Returns the path of a new file that lists these names."""
        file = self.site.scratch / f"{uuid.uuid4().hex}.json"
        file.write_text(json.dumps(list(names)))
        return str(file)

    def _search_path(self, rest: str) -> str:
        return os.pathsep.join(filter(None, [str(self._agent_folder), rest]))
