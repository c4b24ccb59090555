"""Works out what a check compares: the revision, the baseline and the settings."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from benchgate.client.ancestry import default_branch_tip, locate
from benchgate.client.workspace import Workspace
from benchgate.errors import InvalidInput
from benchgate.model.settings import SETTINGS_FILE, parse_settings
from benchgate.v1.records_pb2 import Revision
from benchgate.v1.verdict_pb2 import BaselineSelector, Comparison

if TYPE_CHECKING:
    from benchgate.client import Client


@dataclass(frozen=True, slots=True)
class BaselineOptions:
    baseline: str = ""
    baseline_run_ids: tuple[str, ...] = ()
    wait: float = 60.0

    def __post_init__(self) -> None:
        if math.isnan(self.wait):
            raise InvalidInput("--wait must be a number of seconds")


def locate_for_check(workspace: Workspace, client: "Client", diff_hash: str | None = None) -> Revision:
    """Returns the revision, and sends ancestry that the server lacks, so that deepening a clone mends its check."""
    revision, missing = locate(workspace, client, workspace.diff_hash() if diff_hash is None else diff_hash)
    if missing:
        client.record_commits(revision.repository, missing, revision)
    return revision


def make_comparison(
    workspace: Workspace, revision: Revision, options: BaselineOptions, *, has_server: bool
) -> Comparison:
    """Returns what a check asks the gate: the revision, the choice of baseline, and any settings from the checkout."""
    comparison = Comparison(revision=revision, baseline_run_ids=options.baseline_run_ids)
    if options.baseline:
        comparison.baseline = BaselineSelector.Value(f"BASELINE_SELECTOR_{options.baseline.upper()}")
    if not (has_server or workspace.job):
        comparison.settings.text = comparison.proposed_settings.text = workspace.settings_text()
        comparison.settings_source = "the working tree" if comparison.settings.text else ""
        return comparison
    proposed = proposed_settings(workspace, revision, is_committed=bool(workspace.overrides.commit))
    if proposed is not None:
        comparison.proposed_settings.text = proposed
    elif workspace.git and revision.base_commit:
        # The server learns of a merged rename only when the default branch is next measured.
        inherited = workspace.git.file_at(revision.base_commit, SETTINGS_FILE)
        with suppress(InvalidInput):  # a broken file on the base is not this change's fault
            if parse_settings(inherited).renames:
                comparison.inherited_settings.text = inherited
    git = None if has_server else workspace.git
    if git and (source := default_branch_tip(git, revision, may_fetch=workspace.overrides.fetch)):
        # A store from a CI cache may be empty or old, and git has the default branch's settings too.
        comparison.settings.text = git.file_at(source, SETTINGS_FILE)
        comparison.settings_source = source if comparison.settings.text else ""
    return comparison


def proposed_settings(workspace: Workspace, revision: Revision, *, is_committed: bool) -> str | None:
    """Returns the change's benchgate.toml if it edits the file. An unedited copy may only be out of date."""
    git = workspace.git
    if not git or not revision.base_commit or not git.resolve(revision.commit):
        return None
    text = git.file_at(revision.commit, SETTINGS_FILE) if is_committed else workspace.settings_text()
    return None if text.split() == git.file_at(revision.base_commit, SETTINGS_FILE).split() else text
