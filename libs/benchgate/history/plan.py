"""A plan: everything that a verdict depends on. Gate and analysis each derive it, and meet at its fingerprint."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from benchgate.errors import InvalidInput
from benchgate.history.baseline import (
    MeasuredCommit,
    choose_base,
    is_on_history_branch,
    measured_ancestors,
    measured_descendants,
)
from benchgate.history.candidate import find_candidate, runs_by_id
from benchgate.history.decisions import PlacedBlessing, VersionRecords, blessings_on
from benchgate.history.journal import Journal
from benchgate.history.suites import awaited_suites, usual_suites
from benchgate.history.summaries import keys_of
from benchgate.model.identity import has_only_profiles, is_turns
from benchgate.model.settings import Blocker, Settings, parse_settings
from benchgate.stats.defaults import RULE_VERSION
from benchgate.v1.records_pb2 import (
    PAIRED_SIDE_BASE,
    PAIRED_SIDE_BASE_TURNS,
    Environment,
    Revision,
    Submission,
)
from benchgate.v1.verdict_pb2 import Comparison


@dataclass(frozen=True)
class Plan:
    revision: Revision  # `base_commit` is where the search for baselines began
    settings_text: str
    settings_source: str
    proposed_settings_text: str | None  # the change's own, if it edits them
    renames: Settings | None  # the change's or its base's settings, if their renames are not those in force
    base_settings_text: str  # of the nearest measured ancestor; those in force if it sent none
    expected_suites: list[str]  # the check is pending until they have all reported
    candidate: list[Submission]
    paired_base: list[Submission]
    turns: list[Submission]  # both sides
    profiled_turns: list[Submission]  # both sides of turns that have profiles, with or without results
    window: list[MeasuredCommit]  # newest first
    blessings: list[PlacedBlessing]  # placed by distance behind the base
    versions: VersionRecords
    base_is_chosen: bool  # the baseline runs were named, so no ancestor stands in for them
    base_is_unknown: bool  # the ancestry is too shallow to find the base
    line_is_cut: bool  # the base's ancestry ends at a commit whose parents were never sent
    store_empty: bool
    rests_on_asker: bool  # the answer depends on who asks, so it is logged apart from the plain one

    @property
    def settings(self) -> Settings:
        return parse_settings(self.settings_text)

    @property
    def proposed_settings(self) -> Settings | None:
        return None if self.proposed_settings_text is None else parse_settings(self.proposed_settings_text)

    @property
    def blockers(self) -> list[Blocker]:
        """What blocks besides regressions, by the settings in force or the proposed ones."""
        proposed = self.proposed_settings or self.settings
        return list(dict.fromkeys(self.settings.block_on + proposed.block_on))

    @cached_property
    def dropped_suites(self) -> list[str]:
        """The suites in force that the change takes out of its base's settings, and that it did not run."""
        if self.proposed_settings_text is None:
            return []
        lost = _suites_in(self.base_settings_text) - _suites_in(self.proposed_settings_text)
        lost -= {each.run.suite for each in self.candidate if not each.run.empty}
        return [each.name for each in self.settings.suite if each.name in lost]

    @property
    def is_on_history_branch(self) -> bool:
        return is_on_history_branch(self.revision, self.settings)

    @property
    def policy_branch(self) -> str:
        """The branch whose policies apply: the one that the commit is on, or is to be merged into."""
        revision = self.revision
        if self.is_on_history_branch:
            return revision.branch
        return revision.target_branch or revision.default_branch

    @cached_property
    def environments(self) -> dict[int, Environment]:
        return {environment.id: environment for each in self.candidate for environment in each.environments}

    @cached_property
    def fingerprint(self) -> str:
        """The key of the stored verdict: a hash of its inputs. Fields that only the gate reads are left out."""
        inputs = (
            RULE_VERSION,
            self.settings_text,
            self.proposed_settings_text,
            self.renames and self.renames.renames,
            self.policy_branch,
            self.is_on_history_branch,
            self.revision.base_commit,
            self.base_is_chosen,
            [each.id for each in self.candidate],
            [each.id for each in (*self.paired_base, *self.turns, *self.profiled_turns)],
            [(measured.distance, [each.id for each in measured.submissions]) for measured in self.window],
            [each.identity for each in self.blessings],
        )
        return hashlib.blake2b(repr(inputs).encode(), digest_size=16).hexdigest()


def make_plan(journal: Journal, comparison: Comparison, borrowed: Sequence[str] = ()) -> Plan:
    """Returns the plan for a comparison. The suites in `borrowed` count whichever pipeline sent them."""
    if comparison.baseline and comparison.baseline_run_ids:
        raise InvalidInput("a baseline selector and baseline runs exclude each other; give one of them")
    text, source = (
        (comparison.settings.text, comparison.settings_source)
        if comparison.HasField("settings")
        else journal.default_settings()
    )
    settings = parse_settings(text)
    revision, runs, other_suites, has_pipeline, rests_on_asker = find_candidate(journal, comparison, borrowed)
    graph = journal.graph.seen_from(revision)
    runs = journal.decisions.without_excluded(runs)
    candidate = [each for each in runs if each.run.paired_side != PAIRED_SIDE_BASE and not is_turns(each.run)]

    proposed_text = _proposed_settings(journal, comparison, candidate)
    if proposed_text == text or is_on_history_branch(revision, settings):
        proposed_text = None
    proposed = settings if proposed_text is None else parse_settings(proposed_text)
    renaming = parse_settings(comparison.inherited_settings.text) if proposed_text is None else proposed

    chosen = runs_by_id(journal, comparison.baseline_run_ids)
    if excluded := [each.run.run_id for each in chosen if journal.decisions.excludes(each)]:
        raise InvalidInput(f"run {excluded[0]!r} is excluded; choose another, or `benchgate restore` it")
    base = (
        chosen[-1].run.revision.commit
        if chosen
        else choose_base(journal, revision, comparison.baseline, settings)
    )
    line = graph.line(base or "")
    window = measured_ancestors(journal, line, candidate, settings.policy + proposed.policy)
    if chosen:
        # Ancestors still show the noise; analysis takes the level from the chosen runs alone.
        window = [MeasuredCommit(line[0], 0, chosen), *(each for each in window if each.distance)]
    elif base and not is_on_history_branch(revision, settings):
        window = measured_descendants(journal, revision, base) + window
    revision.base_commit = base or ""
    is_change = not is_on_history_branch(revision, settings)
    awaited = awaited_suites(journal, revision, candidate, line, window) if is_change else []
    ancestors = [each for each in window if each.distance >= 0]
    base_text = _sent_settings(journal, ancestors[0].submissions) if ancestors else None
    if awaited and base_text is not None:
        retired = _retired_suites(journal, ancestors, base_text)
        awaited = [each for each in awaited if each not in retired]
    expected = list(dict.fromkeys([*settings.required_suites, *proposed.required_suites, *awaited]))
    # A suite may have a workflow of its own, and this one's check would wait for it in vain.
    usual = () if has_pipeline else usual_suites(window)
    if not borrowed and (elsewhere := other_suites.intersection([*expected, *usual])):
        return make_plan(journal, comparison, sorted(elsewhere))
    of_base = [each for each in runs if each.run.revision.base_commit == base and not chosen]
    in_turns = {each.run.attempt_id for each in of_base if each.run.paired_side == PAIRED_SIDE_BASE_TURNS}
    turns = [each for each in runs if is_turns(each.run) and each.run.attempt_id in in_turns]
    spanned = keys_of(line[: window[-1].distance + 1] if window else [])
    return Plan(
        revision=revision,
        settings_text=text,
        settings_source=source,
        proposed_settings_text=proposed_text,
        renames=renaming if renaming.renames and renaming.renames != settings.renames else None,
        base_settings_text=text if base_text is None else base_text,
        expected_suites=expected,
        candidate=candidate,
        paired_base=[each for each in of_base if each.run.paired_side == PAIRED_SIDE_BASE],
        turns=[each for each in turns if not has_only_profiles(each)],
        profiled_turns=[each for each in turns if each.profiles],
        window=window,
        blessings=blessings_on(
            journal.decisions, line, spanned, journal.history_along(spanned), settings, newest_first=True
        ),
        versions=journal.decisions.versions,
        base_is_chosen=bool(chosen),
        base_is_unknown=base is None,
        line_is_cut=bool(line) and not graph.knows(line[-1]) and not chosen,
        store_empty=not journal.has_history_besides("" if revision.diff_hash else revision.commit),
        rests_on_asker=rests_on_asker or _proposes_other_settings(journal, comparison, candidate),
    )


def _suites_in(settings_text: str) -> set[str]:
    try:
        return {each.name for each in parse_settings(settings_text).suite}
    except InvalidInput:  # an earlier release may have stored a file that this one refuses
        return set()


def _retired_suites(journal: Journal, ancestors: Sequence[MeasuredCommit], base_text: str) -> set[str]:
    """Returns the suites that the newest measured ancestor took out of the settings, and did not run."""
    before = _sent_settings(journal, [one for each in ancestors[1:2] for one in each.submissions]) or ""
    return _suites_in(before) - _suites_in(base_text) - {each.run.suite for each in ancestors[0].submissions}


def _proposed_settings(journal: Journal, comparison: Comparison, candidate: list[Submission]) -> str | None:
    if comparison.HasField("proposed_settings"):
        return comparison.proposed_settings.text
    return _sent_settings(journal, candidate)


def _proposes_other_settings(journal: Journal, comparison: Comparison, candidate: list[Submission]) -> bool:
    is_untrusted = comparison.revision.unverified and comparison.HasField("proposed_settings")
    return is_untrusted and comparison.proposed_settings.text != _sent_settings(journal, candidate)


def _sent_settings(journal: Journal, candidate: list[Submission]) -> str | None:
    sent = (journal.settings_texts[each.settings_id] for each in reversed(candidate) if each.settings_id)
    return next(sent, None)
