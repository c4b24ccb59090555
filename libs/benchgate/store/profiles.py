"""Profiles, by repository and a hash of their content."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from benchgate.store.database import Database
from benchgate.v1.profiles_pb2 import PackedProfile

_IDS_PER_STATEMENT = 10_000  # a statement may be 256 KiB long


class ProfileTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def write(self, repository: str, profiles: Mapping[int, bytes]) -> None:
        """Stores serialised profiles by id. One that is there already is renewed, and merges leave one copy."""
        rows = [
            {"repository": repository, "id": key, "size": len(data), "profile": data}
            for key, data in profiles.items()
        ]
        self._database.insert_rows("profiles", rows)

    def get(self, repository: str, profile_id: int) -> PackedProfile | None:
        """Returns the profile, unless it has expired."""
        rows = self._database.rows(
            """SELECT profile FROM profiles
            WHERE repository = {repository:String} AND id = {id:UInt64} AND size > 0 LIMIT 1""",
            repository=repository,
            id=profile_id,
        )
        return PackedProfile.FromString(rows[0][0]) if rows else None

    def sizes(self, before: datetime) -> tuple[dict[int, int], int]:
        """Returns the bytes of each profile that was stored before then and has not expired, and those of all."""
        rows = self._database.rows(
            """SELECT if(recorded_at < fromUnixTimestamp64Micro({time:Int64}), id, 0) AS old_id, sum(size)
            FROM profiles WHERE size > 0 GROUP BY old_id""",
            time=_microseconds(before),
        )
        return {key: size for key, size in rows if key}, sum(size for _, size in rows)

    def drop(self, profile_ids: Sequence[int], before: datetime) -> None:
        """Starts to empty these profiles, unless they were stored again since. Their rows stay, so no part goes."""
        for start in range(0, len(profile_ids), _IDS_PER_STATEMENT):
            self._database.command(
                f"""ALTER TABLE profiles UPDATE profile = '', size = 0
                WHERE id IN {list(profile_ids[start : start + _IDS_PER_STATEMENT])}
                    AND recorded_at < fromUnixTimestamp64Micro(toInt64({_microseconds(before)}))
                SETTINGS mutations_sync = 0"""
            )


def _microseconds(time: datetime) -> int:
    return int(time.timestamp() * 1e6)
