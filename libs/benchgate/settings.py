"""benchgate.toml. docs/settings.md describes each key."""

import tomllib
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from benchgate.errors import InvalidInput
from benchgate.limits import MAX_SETTINGS_CHARACTERS
from benchgate.patterns import matches, matches_any
from benchgate.policy_settings import AnyPolicy, Default, Detector

SETTINGS_FILE = "benchgate.toml"
DEFAULT_TEAM = "default"  # owns the benchmarks that nobody else does

Blocker = Literal["unconfirmed", "new", "vanished", "unjudged"]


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
    trend: Trend = Trend()

    def __post_init__(self) -> None:
        for old, new in self.renames.items():
            if old.count("*") > 1 or old.count("*") != new.count("*"):
                raise ValueError(f"the rename of {old!r} must have one `*` on both sides, or none")

    def ignores(self, name: str, metric: str) -> bool:
        return _selects(self.ignore, name, metric)

    def only_reports(self, name: str, metric: str) -> bool:
        return _selects(self.report_only, name, metric)

    def current_name(self, name: str) -> str:
        """The name after every rename, applied in the file's order so that renames can chain."""
        for old, new in self.renames.items():
            if matches(old, name):
                before, _, after = old.partition("*")
                name = new.replace("*", name[len(before) : len(name) - len(after)])
        return name

    def policy_for(self, name: str, metric: str, testbed: str, branch: str) -> AnyPolicy:
        """The first policy that selects the series."""
        for policy in self.policy:
            selectors = (policy.benchmark, policy.metric, policy.testbed, policy.branch)
            if all(map(matches, selectors, (name, metric, testbed, branch))):
                return policy
        return _DEFAULT_POLICY

    def teams_of(self, name: str) -> list[str]:
        """Every team whose patterns match, else the default route."""
        return [team for team, patterns in self.owners.items() if matches_any(patterns, name)] or [
            DEFAULT_TEAM
        ]

    def is_release_branch(self, branch: str) -> bool:
        return matches_any(self.release_branches, branch)


_DEFAULT_POLICY = Default()


def _selects(selections: tuple[str | Selection, ...], name: str, metric: str) -> bool:
    return bool(selections) and any(
        matches(selection, name)
        if isinstance(selection, str)
        else matches(selection.benchmark, name) and matches(selection.metric, metric)
        for selection in selections
    )


@lru_cache(maxsize=256)
def parse_settings(text: str) -> Settings:
    if len(text) > MAX_SETTINGS_CHARACTERS:
        raise InvalidInput(f"{SETTINGS_FILE} is over {MAX_SETTINGS_CHARACTERS:,} characters; use patterns")
    try:
        return msgspec.convert(_with_default_rules(tomllib.loads(text)), Settings)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InvalidInput(f"{SETTINGS_FILE}: {error}; docs/settings.md lists the keys") from error


def _with_default_rules(document: dict[str, Any]) -> dict[str, Any]:
    """A policy that only sets a floor need not name its rule, but a tagged union wants the tag."""
    policies = document.get("policy")
    for policy in policies if isinstance(policies, list) else ():
        if isinstance(policy, dict):
            policy.setdefault("rule", "default")
    return document
