"""How a command reads results: by its options, and by the working tree's benchgate.toml."""

from dataclasses import dataclass, field

from benchgate.client.submitting import ReadOptions
from benchgate.client.workspace import Overrides, Workspace
from benchgate.model.settings import Settings, parse_settings


@dataclass(frozen=True, slots=True)
class ReadOptionsHere(ReadOptions):
    settings: Settings = field(
        default_factory=lambda: parse_settings(Workspace.here(Overrides()).settings_text())
    )
