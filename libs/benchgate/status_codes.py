"""How benchgate's errors cross gRPC."""

from grpc import StatusCode

from benchgate.errors import (
    BenchgateError,
    Conflict,
    Damaged,
    Forbidden,
    InvalidInput,
    Unauthenticated,
    Unavailable,
)

STATUS_CODES: dict[type[BenchgateError], StatusCode] = {
    InvalidInput: StatusCode.INVALID_ARGUMENT,
    Conflict: StatusCode.ALREADY_EXISTS,
    Unavailable: StatusCode.UNAVAILABLE,
    Unauthenticated: StatusCode.UNAUTHENTICATED,
    Forbidden: StatusCode.PERMISSION_DENIED,
    Damaged: StatusCode.DATA_LOSS,
}
