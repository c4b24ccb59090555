"""The Python client, which the command line uses too. docs/api.md has an example."""

from benchgate.client.channel import Credentials
from benchgate.client.connection import Client
from benchgate.client.upload import Placement, RunUpload

__all__ = ["Client", "Credentials", "Placement", "RunUpload"]
