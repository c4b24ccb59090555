"""One module for each format. The module's name, with hyphens, is the format's name.

A module has `read(document) -> Iterable[Output]`, which gives nothing for input that is not its own and
raises InvalidInput for its own input when that is damaged. Every module is offered every input, so a log
can hold several harnesses' output. A harness whose console text is too poor to read also has
`CONSOLE_HINT`: a phrase of that text, and what to run instead.
"""

import importlib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from types import ModuleType

from benchgate.formats.document import Document
from benchgate.formats.model import Output

Reader = Callable[[Document], Iterable[Output]]


def readers() -> dict[str, Reader]:
    return {name: module.read for name, module in _modules().items()}


def console_hint(log: str) -> str | None:
    hints = (getattr(module, "CONSOLE_HINT", None) for module in _modules().values())
    return next((advice for phrase, advice in filter(None, hints) if phrase in log), None)


@cache
def _modules() -> dict[str, ModuleType]:
    names = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
    return {name.replace("_", "-"): importlib.import_module(f"{__name__}.{name}") for name in names}
