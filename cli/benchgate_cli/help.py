"""Extends click with `--help` in sections, and with options that reach a command as one object."""

import dataclasses
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import click
from click.types import OptionHelpExtra

_OWN_SECTION = "Options"

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


class _Option(click.Option):
    def __init__(self, *arguments: Any, section: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section

    def get_help_extra(self, ctx: click.Context) -> OptionHelpExtra:
        """Leaves a number's range out of the help. It only guards against nonsense, and the error states it."""
        extra = super().get_help_extra(ctx)
        extra.pop("range", None)
        return extra


def section(title: str = _OWN_SECTION) -> Callable[..., Decorator]:
    """`click.option`, for an option that is listed under this title."""
    return partial(click.option, cls=_Option, section=title)


option = section()


class SectionedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {_OWN_SECTION: []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                title = parameter.section if isinstance(parameter, _Option) else _OWN_SECTION
                sections.setdefault(title, []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def option_group(name: str, kind: Any, *options: Decorator) -> Decorator:
    """Passes the options, which are named after fields of the dataclass `kind`, as the argument `name`."""
    fields = [field.name for field in dataclasses.fields(kind)]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def grouped(**arguments: Any) -> Any:
            values = {field: arguments.pop(field) for field in fields if field in arguments}
            given = {field: value for field, value in values.items() if value is not None}
            return command(**arguments, **{name: kind(**given)})

        decorated: Command = grouped
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate
