"""The BackupService RPC."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc

from benchgate.runtime.host import Host
from benchgate.store.backup import create_backup
from benchgate.v1 import backups_pb2 as pb
from benchgate.v1.backups_pb2_grpc import BackupServiceServicer, add_BackupServiceServicer_to_server

_PART_BYTES = 1 << 20


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_BackupServiceServicer_to_server, Backups(host))


class Backups(BackupServiceServicer):
    def __init__(self, host: Host) -> None:
        self._database = host.store.database

    def CreateBackup(
        self, request: pb.CreateBackupRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.CreateBackupResponse]:
        # Through a pipe, so that it takes no disk, and a caller who hangs up stops the writer.
        reading, writing = os.pipe()
        with ThreadPoolExecutor(1, "backup") as thread, os.fdopen(reading, "rb") as source:
            written = thread.submit(self._write, writing)
            while data := source.read(_PART_BYTES):
                yield pb.CreateBackupResponse(data=data)
        written.result()

    def _write(self, descriptor: int) -> None:
        with os.fdopen(descriptor, "wb") as sink:
            create_backup(self._database, sink)
