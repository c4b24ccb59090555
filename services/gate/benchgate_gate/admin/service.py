"""The TokenService and BackupService RPCs."""

import os
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc

from benchgate.errors import InvalidInput
from benchgate.model.tokens import is_allowance
from benchgate.runtime.host import Host
from benchgate.store.backup import create_backup
from benchgate.v1 import backups_pb2
from benchgate.v1 import tokens_pb2 as pb
from benchgate.v1.backups_pb2_grpc import BackupServiceServicer, add_BackupServiceServicer_to_server
from benchgate.v1.tokens_pb2_grpc import TokenServiceServicer, add_TokenServiceServicer_to_server
from benchgate_gate.admin.new_tokens import checked, replaces

# The prefix lets secret scanners find one that has leaked.
_PREFIX = "bgt_"
_PART_BYTES = 1 << 20


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_TokenServiceServicer_to_server, Tokens(host))
    host.serve(backups_pb2.DESCRIPTOR, add_BackupServiceServicer_to_server, Backups(host))


class Tokens(TokenServiceServicer):
    def __init__(self, host: Host) -> None:
        self._tokens = host.tokens
        self._access = host.access

    def CreateToken(
        self, request: pb.CreateTokenRequest, context: grpc.ServicerContext
    ) -> pb.CreateTokenResponse:
        token = checked(request.token)
        # An allowance's secret is told to nobody. It only gives the row a key and an id.
        secret = _PREFIX + secrets.token_urlsafe(32)
        if not is_allowance(token):
            self._tokens.add(secret, token)
            return pb.CreateTokenResponse(token=token, secret=secret)
        # One allowance to withdraw, however often it was given.
        known = self._tokens.by_hash(fresh=True).values()
        earlier = [each for each in known if not each.revoked and replaces(token, each)]
        self._tokens.add(secret, token)
        for each in earlier:
            self._tokens.revoke(each.id)
        return pb.CreateTokenResponse(token=token)

    def ListTokens(
        self, request: pb.ListTokensRequest, context: grpc.ServicerContext
    ) -> pb.ListTokensResponse:
        tokens = self._tokens.by_hash(fresh=True).values()
        return pb.ListTokensResponse(
            tokens=sorted(tokens, key=lambda token: token.create_time.ToNanoseconds())
        )

    def RevokeToken(
        self, request: pb.RevokeTokenRequest, context: grpc.ServicerContext
    ) -> pb.RevokeTokenResponse:
        return pb.RevokeTokenResponse(token=_found(self._tokens.revoke(request.id)))

    def ResumeToken(
        self, request: pb.ResumeTokenRequest, context: grpc.ServicerContext
    ) -> pb.ResumeTokenResponse:
        token = _found(self._tokens.resume(request.id))
        if token.revoked:
            raise InvalidInput(
                f"token {token.id} was revoked for good; make a new one with `benchgate token create`"
            )
        return pb.ResumeTokenResponse(token=token)

    def GetCaller(self, request: pb.GetCallerRequest, context: grpc.ServicerContext) -> pb.GetCallerResponse:
        return pb.GetCallerResponse(
            token=self._access.caller(context, as_sent=True),
            public_repositories=self._access.public(context).repositories,
        )


def _found(token: pb.Token | None) -> pb.Token:
    if token is None:
        # The id is not repeated, in case it is a secret pasted by mistake.
        raise InvalidInput("there is no token with that id; `benchgate token list` shows the ids")
    return token


class Backups(BackupServiceServicer):
    def __init__(self, host: Host) -> None:
        self._database = host.store.database

    def CreateBackup(
        self, request: backups_pb2.CreateBackupRequest, context: grpc.ServicerContext
    ) -> Iterator[backups_pb2.CreateBackupResponse]:
        # Through a pipe, so that it takes no disk, and a caller who hangs up stops the writer.
        reading, writing = os.pipe()
        with ThreadPoolExecutor(1, "backup") as thread, os.fdopen(reading, "rb") as source:
            written = thread.submit(self._write, writing)
            while data := source.read(_PART_BYTES):
                yield backups_pb2.CreateBackupResponse(data=data)
        written.result()

    def _write(self, descriptor: int) -> None:
        with os.fdopen(descriptor, "wb") as sink:
            create_backup(self._database, sink)
