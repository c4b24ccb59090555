"""The contents of benchgate.toml, and its parser. docs/settings.md describes each key."""

import math
import re
import tomllib
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from benchgate.errors import InvalidInput
from benchgate.model.limits import MAX_SETTINGS_CHARACTERS
from benchgate.model.metric_settings import Metric, chosen_for
from benchgate.model.patterns import matches, matches_any, selects
from benchgate.model.policy_settings import AnyPolicy, Default, Detector
from benchgate.model.suite_settings import Suite, require_own_names
from benchgate.model.units import parse_unit

_AMOUNT = re.compile(r"\s*([-+]?(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\d,.\s].*)?")

SETTINGS_FILE = "benchgate.toml"
DEFAULT_TEAM = "default"  # owns the benchmarks that nobody else does

# The parser's memory grows with the square of a key's depth, and by about a kilobyte for each table.
_MOST_KEY_DOTS = 3
_MOST_TABLES = 20_000
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^\\]|\\.)*?(?:"{3,5}|\\?\Z)|\'{3}.*?(?:\'{3,5}|\Z)|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*'?|#[^\n]*''',
    re.DOTALL,
)
# Pattern renames can each double the names that a benchmark may have had.
_MOST_FORMER_NAMES = 16

Blocker = Literal["unconfirmed", "new", "vanished", "unjudged"]


class Amount(NamedTuple):
    value: float
    unit: str  # a stored unit; empty for a bare number, which is in the row's own


class Budget(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A fixed limit, which applies on top of a row's rule."""

    benchmark: str = "*"
    metric: str = "*"
    max: str | float | None = None
    min: str | float | None = None

    def __post_init__(self) -> None:
        stated = [_amount(each) for each in (self.min, self.max) if each is not None]
        if not stated:
            raise ValueError('this budget has no limit; set `max`, `min` or both, as in max = "5 MB"')
        if stated[0].unit != stated[-1].unit:
            raise ValueError("`min` and `max` measure different things; give both the same kind of unit")
        if stated[0].value > stated[-1].value:
            raise ValueError(f"`min` ({self.min}) is above `max` ({self.max}); lower it, or swap the two")
        if not self.unit and self.metric == "*":
            raise ValueError('a bare number fits any metric; name the `metric`, or give a unit, as in "5 MB"')

    @property
    def unit(self) -> str:
        return next(_amount(each).unit for each in (self.min, self.max) if each is not None)

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest allowed values, in the stored unit."""
        return (
            -math.inf if self.min is None else _amount(self.min).value,
            math.inf if self.max is None else _amount(self.max).value,
        )


@lru_cache(maxsize=4096)
def _amount(stated: str | float) -> Amount:
    parts = _AMOUNT.fullmatch(str(stated))
    if not parts or not math.isfinite(number := float(parts[1].replace("_", ""))):
        raise ValueError(f'{stated!r} is not a number with a unit, such as "1.5 MB" or "250 ms"')
    if not parts[2]:
        return Amount(number, "")
    unit = parse_unit(parts[2])
    return Amount(number * unit.scale, unit.name)


class Selection(Struct, frozen=True, forbid_unknown_fields=True):
    benchmark: str = "*"
    metric: str = "*"


class Trend(Struct, frozen=True, forbid_unknown_fields=True):
    detector: Detector = "default"
    # Off unless set, since a quiet repository is not a broken one.
    stopped_after_hours: Annotated[float, Meta(gt=0, le=1e6)] | None = None


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    release_branches: tuple[str, ...] = ()
    required_suites: tuple[str, ...] = ()
    block_on: tuple[Blocker, ...] = ()
    ignore: tuple[str | Selection, ...] = ()
    report_only: tuple[str | Selection, ...] = ()
    renames: dict[str, str] = {}
    owners: dict[str, tuple[str, ...]] = {}
    policy: tuple[AnyPolicy, ...] = ()
    budget: tuple[Budget, ...] = ()
    metric: tuple[Metric, ...] = ()
    trend: Trend = Trend()
    suite: tuple[Suite, ...] = ()

    def __post_init__(self) -> None:
        require_own_names(self.suite)
        for old, new in self.renames.items():
            if old.count("*") > 1 or old.count("*") != new.count("*"):
                raise ValueError(f"the rename of {old!r} must have one `*` on both sides, or none")

    def ignores(self, name: str, metric: str) -> bool:
        return _is_listed(self.ignore, name, metric)

    def only_reports(self, name: str, metric: str) -> bool:
        return _is_listed(self.report_only, name, metric)

    def current_name(self, name: str) -> str:
        """Returns the name after every rename, applied in the file's order so that renames can chain."""
        for old, new in self.renames.items():
            name = _renamed(name, old, new)
        return name

    def names_of(self, name: str) -> list[str]:
        """Returns the present name, and the names that the renames lead to it from."""
        names = [name]
        for old, new in reversed(self.renames.items()):
            names = list(dict.fromkeys(names + [_renamed(each, new, old) for each in names]))
            del names[_MOST_FORMER_NAMES:]
        return names

    def policy_for(self, name: str, metric: str, testbed: str, branch: str) -> AnyPolicy:
        """Returns the first policy that selects the series, under its present name or a former one."""
        names = self.names_of(name) if self.policy else []
        for policy in self.policy:
            if (
                selects(policy, names, metric)
                and matches(policy.testbed, testbed)
                and matches(policy.branch, branch)
            ):
                return policy
        return _DEFAULT_POLICY

    def budgets_for(self, name: str, metric: str, unit: str) -> list[Budget]:
        names = self.names_of(name)
        return [each for each in self.budget if selects(each, names, metric) and each.unit in ("", unit)]

    def direction_and_unit(self, name: str, metric: str) -> tuple[bool | None, str]:
        """Returns whether lower is better, and the unit of bare numbers, as far as a `[[metric]]` says."""
        return chosen_for(self.metric, self.names_of(name), metric) if self.metric else (None, "")

    def teams_of(self, name: str) -> list[str]:
        """Returns every team whose patterns match a name of the benchmark, else the default team."""
        names = self.names_of(name)
        teams = [team for team, own in self.owners.items() if any(matches_any(own, each) for each in names)]
        return teams or [DEFAULT_TEAM]

    def is_release_branch(self, branch: str) -> bool:
        return matches_any(self.release_branches, branch)


_DEFAULT_POLICY = Default()


def _renamed(name: str, old: str, new: str) -> str:
    before, _, after = old.partition("*")
    return new.replace("*", name[len(before) : len(name) - len(after)]) if matches(old, name) else name


def _is_listed(selections: tuple[str | Selection, ...], name: str, metric: str) -> bool:
    return bool(selections) and any(
        matches(selection, name) if isinstance(selection, str) else selects(selection, [name], metric)
        for selection in selections
    )


@lru_cache(maxsize=64)
def parse_settings(text: str) -> Settings:
    if len(text) > MAX_SETTINGS_CHARACTERS:
        raise InvalidInput(f"{SETTINGS_FILE} is over {MAX_SETTINGS_CHARACTERS:,} characters; use patterns")
    _require_shallow(text)
    try:
        return msgspec.convert(_with_default_rules(tomllib.loads(text)), Settings)
    except RecursionError as error:
        raise InvalidInput(f"{SETTINGS_FILE} has lists or tables nested too deep; flatten them") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise InvalidInput(f"{SETTINGS_FILE}: {error}; docs/settings.md lists the keys") from error


def _require_shallow(text: str) -> None:
    bare = _STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    if deep := re.search(rf"\.(?:[^.=,\n]*+\.){{{_MOST_KEY_DOTS}}}", bare):
        line = bare.count("\n", 0, deep.start()) + 1
        raise InvalidInput(f"{SETTINGS_FILE}, line {line}: a key has too many dots; put it in quotes")
    if sum(map(bare.count, ".[{")) > _MOST_TABLES:
        raise InvalidInput(f"{SETTINGS_FILE} has too many tables and lists; use patterns")


def _with_default_rules(document: dict[str, Any]) -> dict[str, Any]:
    """Fills in `rule` for the policies that only set a floor, since a tagged union wants its tag."""
    policies = document.get("policy")
    for policy in policies if isinstance(policies, list) else ():
        if isinstance(policy, dict):
            policy.setdefault("rule", "default")
    return document
