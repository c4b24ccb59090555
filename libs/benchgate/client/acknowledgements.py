"""Calls that give and take back acknowledgements, and say what became of the change's status."""

from benchgate.client.connection import ServiceClient
from benchgate.v1 import gate_pb2 as pb
from benchgate.v1.gate_pb2_grpc import GateServiceStub


class AcknowledgementClient(ServiceClient[GateServiceStub]):
    _host, _stub_class = "gate", GateServiceStub

    def acknowledge(self, request: pb.AcknowledgeRequest) -> pb.AcknowledgeResponse:
        return self._call(self._stub.Acknowledge, request)

    def withdraw(self, request: pb.WithdrawRequest) -> pb.WithdrawResponse:
        return self._call(self._stub.Withdraw, request)
