"""Why a row regressed, as a check's page shows it: the causes, a flame graph, and both profiles to download."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from benchgate.formats.profiles.packing import unpack
from benchgate.formats.profiles.pprof import write_pprof
from benchgate.model.profiles import Profile
from benchgate.report.html.flames import flame_graph
from benchgate.stats.causes import worse_by
from benchgate.v1.runs_pb2 import GetProfileRequest, GetProfileResponse
from benchgate.v1.verdict_pb2 import Row

ReadProfile = Callable[[GetProfileRequest], GetProfileResponse]  # such as `RunClient.profile`


@dataclass(frozen=True, slots=True)
class Explanation:
    row: Row
    sides: dict[str, Profile] = field(default_factory=dict)  # "base" and "head", if they were read
    has_expired: bool = False

    @classmethod
    def read(cls, repository: str, row: Row, read: ReadProfile) -> "Explanation":
        ids = row.profiles.base_id, row.profiles.head_id
        base, head = (read(GetProfileRequest(repository=repository, id=key)) for key in ids)
        if not (base.HasField("profile") and head.HasField("profile")):
            return cls(row, has_expired=True)
        return cls(row, {"base": unpack(base.profile), "head": unpack(head.profile)})

    def drawing(self) -> dict[str, Any]:
        return flame_graph(self.sides["base"], self.sides["head"], worse_by(self.row))

    def data_url(self, side: str) -> str:
        """Returns a side's pprof file as an address, for a page that has no server."""
        return (
            f"data:application/octet-stream;base64,{base64.b64encode(write_pprof(self.sides[side])).decode()}"
        )
