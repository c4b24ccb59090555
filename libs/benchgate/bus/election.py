"""Elects a leader for each role, through NATS key-value."""

import asyncio
import uuid

from nats.aio.client import Client
from nats.errors import Error as NatsError
from nats.js import JetStreamContext
from nats.js.errors import KeyNotFoundError

FAULTS = (NatsError, OSError)  # TimeoutError is an OSError

_BUCKET = "benchgate-leaders"


class Election:
    """It lives on the connection's event loop, and renews its roles until it is closed."""

    def __init__(self, connection: Client, jetstream: JetStreamContext, lease_seconds: float) -> None:
        self._connection, self._jetstream, self._lease_seconds = connection, jetstream, lease_seconds
        self._name = uuid.uuid4().hex.encode()
        self._roles: set[str] = set()
        self._renewing = asyncio.Lock()
        self._renewal = asyncio.create_task(self._renew_roles())

    async def hold(self, role: str) -> bool:
        self._roles.add(role)
        # Two renewals at once would name the same revision, and the leader would lose to itself.
        async with self._renewing:
            return self._connection.is_connected and await self._take_or_renew(role)

    def close(self) -> None:
        self._renewal.cancel()

    async def _take_or_renew(self, role: str) -> bool:
        """A key lives as long as a lease, and only a write that names its last revision succeeds."""
        try:
            bucket = await self._jetstream.create_key_value(bucket=_BUCKET, ttl=self._lease_seconds)
            try:
                entry = await bucket.get(role)
            except KeyNotFoundError:
                await bucket.create(role, self._name)
                return True
            if entry.value == self._name:
                await bucket.update(role, self._name, last=entry.revision)
            return entry.value == self._name
        except FAULTS:
            return False

    async def _renew_roles(self) -> None:
        while True:
            await asyncio.sleep(self._lease_seconds / 3)
            for role in list(self._roles):
                await self.hold(role)
