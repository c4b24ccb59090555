"""Carries protobuf events between services. The store is the truth: an event may be lost, late or doubled."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from google.protobuf.message import Message

Event = TypeVar("Event", bound=Message)

# A handler that fails this often is not having a bad moment. The sweep still finds its work in the store.
MAX_DELIVERIES = 4
RETRY_DELAY_SECONDS = 0.25


def subject_of(event_type: type[Message]) -> str:
    return str(event_type.DESCRIPTOR.full_name)


class Bus(Protocol):
    def publish(self, event: Message) -> None:
        """Never raises: the work that the event announces is already stored."""

    def consume(self, event_type: type[Event], group: str, handler: Callable[[Event], None]) -> None:
        """Gives each event to one member of the group, and again if the handler raises."""

    def listen(self, event_type: type[Event], handler: Callable[[Event], None]) -> None:
        """Gives each event to every listener, at most once. The handler must return at once."""

    def leads(self, role: str) -> bool:
        """True in one process at a time. Asking takes the role if it is free, and keeps it."""

    def is_connected(self) -> bool: ...

    def close(self) -> None:
        """Returns when running handlers have finished."""
