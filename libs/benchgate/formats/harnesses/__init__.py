"""One module for each format. The module's name, with hyphens, is the format's name.

A module has `read(document) -> Iterable[Output]`, which gives nothing for input that is not its own and
raises InvalidInput for its own input when that is damaged. Every module is offered every input, so a log
can hold several harnesses' output.
"""

import importlib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from benchgate.formats.document import Document
from benchgate.formats.model import Output

Reader = Callable[[Document], Iterable[Output]]


@cache
def readers() -> dict[str, Reader]:
    modules = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
    return {
        module.replace("_", "-"): importlib.import_module(f"{__name__}.{module}").read for module in modules
    }
