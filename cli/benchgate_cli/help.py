"""`--help` in sections, since some commands have forty options."""

from collections.abc import Callable
from functools import partial
from typing import Any

import click
from click.types import OptionHelpExtra

_OWN_SECTION = "Options"


class _Option(click.Option):
    def __init__(self, *arguments: Any, section: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.section = section

    def get_help_extra(self, ctx: click.Context) -> OptionHelpExtra:
        """A range only guards against nonsense, and the error states it."""
        extra = super().get_help_extra(ctx)
        extra.pop("range", None)
        return extra


def section(title: str = _OWN_SECTION) -> Callable[..., Callable[[Callable[..., Any]], Callable[..., Any]]]:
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
