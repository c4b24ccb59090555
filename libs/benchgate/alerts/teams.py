"""The teams that a repository's alerts can belong to."""

from benchgate.errors import InvalidInput
from benchgate.model.settings import DEFAULT_TEAM, SETTINGS_FILE, parse_settings
from benchgate.store import Store


def check_team(store: Store, repository: str, team: str) -> None:
    if team in ("", DEFAULT_TEAM):
        return
    with store.journals.current(repository) as journal:
        owners = parse_settings(journal.default_settings()[0]).owners
    if team not in owners:
        raise InvalidInput(
            f"team {team[:80]!r} is not under [owners] in the {SETTINGS_FILE} of the default branch's newest run; "
            f"add it there and submit a run of that branch, or choose from: {', '.join([*owners, DEFAULT_TEAM])}"
        )
