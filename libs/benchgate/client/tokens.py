"""The calls that manage tokens and allowances, and that say who the caller is."""

from benchgate.client.connection import ServiceClient
from benchgate.v1 import tokens_pb2 as pb
from benchgate.v1.tokens_pb2_grpc import TokenServiceStub


class TokenClient(ServiceClient[TokenServiceStub]):
    _host, _stub_class, _seconds = "gate", TokenServiceStub, 30.0

    def caller(self) -> pb.GetCallerResponse:
        return self._call(self._stub.GetCaller, pb.GetCallerRequest())

    def create(self, token: pb.Token) -> pb.CreateTokenResponse:
        """Makes a token. It is not retried, since that could leave one whose secret nobody has."""
        with self._client.calling(self._host):
            return self._stub.CreateToken(pb.CreateTokenRequest(token=token), timeout=self._seconds)

    def tokens(self) -> list[pb.Token]:
        return list(self._call(self._stub.ListTokens, pb.ListTokensRequest()).tokens)

    def revoke(self, token_id: str) -> pb.Token:
        return self._call(self._stub.RevokeToken, pb.RevokeTokenRequest(id=token_id)).token

    def resume(self, token_id: str) -> pb.Token:
        return self._call(self._stub.ResumeToken, pb.ResumeTokenRequest(id=token_id)).token
