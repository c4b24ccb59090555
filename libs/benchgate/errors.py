"""The failures that users see. The type decides the gRPC code and whether a retry can help."""


class BenchgateError(Exception):
    """A failure whose message names the place and the cure, so it is shown without a traceback."""


class InvalidInput(BenchgateError):
    """The request or file is wrong, and sending it again will not help."""


class Conflict(BenchgateError):
    """The run already holds other results for the same series."""


class Unavailable(BenchgateError):
    """The store, the bus or the server cannot be reached. A retry may work."""


class Unauthenticated(BenchgateError):
    """The call has no token, or one that is unknown, revoked or expired."""


class Forbidden(BenchgateError):
    """The token lacks the role, or is for other repositories."""


class Damaged(BenchgateError):
    """Something that was stored is gone or cannot be read. A retry will not help."""
