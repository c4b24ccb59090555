"""The benchmarks that a person means by a name."""

from collections.abc import Iterable

from benchgate.errors import InvalidInput
from benchgate.model.patterns import select


def benchmarks_named(wanted: str, names: Iterable[str], scope: str = "") -> set[str]:
    """Never none, so that a typing error is no silent no-op. `scope` says how `names` were narrowed."""
    if not (found := select(wanted, names)):
        raise InvalidInput(f"{wanted!r} matches no benchmark{scope}; `benchgate history` lists them")
    return found
