"""Calls that give and take back acknowledgements, and say what became of the change's status."""

from collections.abc import Sequence

from benchgate.client.connection import ServiceClient
from benchgate.v1 import gate_pb2 as pb
from benchgate.v1.gate_pb2_grpc import GateServiceStub
from benchgate.v1.records_pb2 import Acknowledgement


class AcknowledgementClient(ServiceClient[GateServiceStub]):
    _host, _stub_class = "gate", GateServiceStub

    def acknowledge(self, request: pb.AcknowledgeRequest) -> pb.AcknowledgeResponse:
        return self._call(self._stub.Acknowledge, request)

    def withdraw(self, request: pb.WithdrawRequest) -> pb.WithdrawResponse:
        return self._call(self._stub.Withdraw, request)

    def record(self, repository: str, acknowledgements: Sequence[Acknowledgement]) -> None:
        """Stores acknowledgements that were given elsewhere, as in a pull request's comments."""
        request = pb.RecordAcknowledgementsRequest(repository=repository, acknowledgements=acknowledgements)
        self._call(self._stub.RecordAcknowledgements, request)
