"""The TokenService and BackupService RPCs."""

import os
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc

from benchgate.errors import InvalidInput
from benchgate.model.identity import repository_name
from benchgate.runtime.host import Host
from benchgate.store.backup import create_backup
from benchgate.v1 import backups_pb2
from benchgate.v1 import tokens_pb2 as pb
from benchgate.v1.backups_pb2_grpc import BackupServiceServicer, add_BackupServiceServicer_to_server
from benchgate.v1.tokens_pb2_grpc import TokenServiceServicer, add_TokenServiceServicer_to_server

# The prefix lets secret scanners find one that has leaked.
_PREFIX = "bgt_"
_LONGEST_NAME = 200
_PART_BYTES = 1 << 20


def install(host: Host) -> None:
    host.serve(pb.DESCRIPTOR, add_TokenServiceServicer_to_server, Tokens(host))
    host.serve(backups_pb2.DESCRIPTOR, add_BackupServiceServicer_to_server, Backups(host))


class Tokens(TokenServiceServicer):
    def __init__(self, host: Host) -> None:
        self._tokens = host.tokens

    def CreateToken(
        self, request: pb.CreateTokenRequest, context: grpc.ServicerContext
    ) -> pb.CreateTokenResponse:
        asked = request.token
        if not 0 < len(asked.name.strip()) <= _LONGEST_NAME:
            raise InvalidInput(f"name the token after its holder, in at most {_LONGEST_NAME} characters")
        if not asked.roles or not set(asked.roles) <= set(pb.Role.values()) - {pb.ROLE_UNSPECIFIED}:
            raise InvalidInput("give the token at least one known role")
        if not asked.repositories:
            raise InvalidInput("say which repositories the token is for; '*' is all of them")
        token = pb.Token(
            name=asked.name.strip(),
            roles=sorted(set(asked.roles)),
            repositories=[repository_name(each) for each in asked.repositories],
            expire_time=asked.expire_time if asked.HasField("expire_time") else None,
        )
        secret = _PREFIX + secrets.token_urlsafe(32)
        self._tokens.add(secret, token)
        return pb.CreateTokenResponse(token=token, secret=secret)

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
