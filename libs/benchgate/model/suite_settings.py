"""The `[[suite]]` tables of benchgate.toml: what a bare `benchgate run` measures. docs/suites.md describes each key."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct, json

Text = Annotated[str, Meta(min_length=1)]
Texts = Text | tuple[Text, ...]


class TimedCommand(Struct, frozen=True, forbid_unknown_fields=True):
    command: Text
    setup: Text = ""


class Suite(Struct, frozen=True, forbid_unknown_fields=True):
    """Its keys are named after the options of `benchgate run`, and its commands are lines of shell."""

    name: str = ""
    command: Text = ""
    build: Text = ""
    output: Texts = ()
    one: Text = ""
    carry: Texts = ()
    best_of: Annotated[int, Meta(ge=1, le=100)] = 1
    format: Text = ""
    higher_is_better: bool = False
    distribution: Texts = ()
    time: dict[Text, Text | TimedCommand] = {}
    size: Texts | dict[Text, Text] = ()

    def __post_init__(self) -> None:
        if not (self.command or self.time or self.size):
            raise ValueError("this suite measures nothing; give it a `command`, `time` or `size`")
        if self.command and self.time:
            raise ValueError(
                "a suite has a harness's `command` or commands to `time`; make two suites of them"
            )
        if "\\u0000" in json.encode(self).decode().replace("\\\\", ""):
            raise ValueError("this suite has a NUL character, which no command or path can hold; remove it")


def listed(texts: str | Sequence[str]) -> tuple[str, ...]:
    return (texts,) if isinstance(texts, str) else tuple(texts)


def require_own_names(suites: Sequence[Suite]) -> None:
    for name, count in Counter(each.name for each in suites).items():
        if count > 1:
            which = f"are named {name!r}" if name else "have no name"
            raise ValueError(f"{count} suites {which}; give each a `name` of its own")
    # Results are pooled by name, whichever suite gave them.
    timed = [name for each in suites for name in each.time]
    totals = [name for each in suites if isinstance(each.size, dict) for name in each.size]
    for key, names in (("time", timed), ("size", totals)):
        for name, count in Counter(names).items():
            if count > 1:
                raise ValueError(f"{count} suites have `{key}.{name}`; give each another name")
