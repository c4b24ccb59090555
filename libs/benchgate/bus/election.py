"""How processes divide work among themselves through NATS: roles that one of them holds, and groups that share."""

import asyncio
import time
import uuid
from contextlib import suppress

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import Error as NatsError
from nats.js import JetStreamContext
from nats.js.errors import KeyNotFoundError

from benchgate.model.identity import hash64

FAULTS = (NatsError, OSError)  # TimeoutError is an OSError

_BUCKET = "benchgate-leaders"


class Election:
    """Holds roles as leases in NATS key-value, and renews them until it resigns or is closed."""

    def __init__(self, connection: Client, jetstream: JetStreamContext, lease_seconds: float) -> None:
        self._connection, self._jetstream, self._lease_seconds = connection, jetstream, lease_seconds
        self._name = uuid.uuid4().hex.encode()
        self._roles: set[str] = set()
        # Two renewals at once would name the same revision, and the leader would lose to itself.
        self._renewing = asyncio.Lock()
        self._renewal = asyncio.create_task(self._renew_roles())

    async def hold(self, role: str) -> bool:
        async with self._renewing:
            self._roles.add(role)
            return await self._take_or_renew(role)

    async def resign(self, role: str) -> None:
        async with self._renewing:
            self._roles.discard(role)
            if not self._connection.is_connected:
                return  # the lease runs out
            with suppress(*FAULTS):
                bucket = await self._jetstream.key_value(_BUCKET)
                if (entry := await bucket.get(role)).value == self._name:
                    await bucket.delete(role, last=entry.revision)

    def close(self) -> None:
        self._renewal.cancel()

    async def _take_or_renew(self, role: str) -> bool:
        """Returns whether this process has the lease. Only a write that names the key's last revision succeeds."""
        if not self._connection.is_connected:
            return False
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
                async with self._renewing:
                    if role in self._roles:
                        await self._take_or_renew(role)


class Membership:
    """One process's place in a group, whose members know each other by their heartbeats."""

    def __init__(self, connection: Client, group: str, silence_seconds: float) -> None:
        self._connection, self._silence_seconds = connection, silence_seconds
        self._subject = f"benchgate.members.{group}"  # outside the stream, which would keep every heartbeat
        self._name = uuid.uuid4().hex
        self._heard: dict[str, float] = {}  # when, by member; other threads read it, so it is replaced whole

    async def run(self) -> None:
        """Sends and hears heartbeats until it is cancelled."""
        await self._connection.subscribe(self._subject, cb=self._on_heartbeat)
        while True:
            with suppress(*FAULTS):
                if self._connection.is_connected:
                    await self._connection.publish(self._subject, self._name.encode())
            await asyncio.sleep(self._silence_seconds / 5)

    def is_assigned(self, key: str) -> bool:
        """Whether the key falls to this member. By rendezvous hashing, one that comes or goes moves only its own."""
        return self._name == max([self._name, *self._living()], key=lambda member: hash64(member, key))

    def _living(self) -> dict[str, float]:
        since = time.monotonic() - self._silence_seconds
        return {member: heard for member, heard in self._heard.items() if heard > since}

    async def _on_heartbeat(self, message: Msg) -> None:
        self._heard = self._living() | {message.data.decode(): time.monotonic()}
