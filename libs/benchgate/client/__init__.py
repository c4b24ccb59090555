"""The Python client, which the command line uses too. docs/api.md has an example."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from benchgate.client.upload import Placement, RunUpload

__all__ = ["Client", "Credentials", "Placement", "RunUpload"]

if TYPE_CHECKING:
    from benchgate.client.channel import Credentials
    from benchgate.client.connection import Client
else:

    def __getattr__(name: str) -> object:
        """Imports gRPC with the first name that needs it, so that a command that only reads files is spared."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return resolve_name(f"{__name__}.connection:{name}")
