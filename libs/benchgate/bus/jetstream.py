"""The bus between processes: NATS JetStream."""

import asyncio
import logging
import ssl
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

import nats
from google.protobuf.message import Message
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from nats.js.api import ConsumerConfig, StreamConfig

from benchgate.bus import (
    MAX_DELIVERIES,
    RETRY_DELAY_SECONDS,
    SET_ASIDE,
    Event,
    handle,
    subject_of,
    trace_headers,
)
from benchgate.bus.election import FAULTS, Election, Membership
from benchgate.errors import Unavailable

logger = logging.getLogger(__name__)

Answer = TypeVar("Answer")

# Events are only news, so the stream is bounded; the sweep covers whatever it drops.
_STREAM = StreamConfig(name="benchgate", subjects=["benchgate.v1.>"], max_age=24 * 3600, max_bytes=1 << 30)
SET_ASIDE_SUBJECT = "benchgate.v1.set-aside"
_REASON_CHARACTERS = 1000
_CALL_SECONDS = 2.0
_CONNECT_SECONDS = 15.0
_FETCH_SECONDS = 1.0
_ACK_WAIT_SECONDS = 15.0
_LEASE_SECONDS = 15.0
# asyncio's default goes by the cores, and would let one group's handlers hold up another's.
_MOST_HANDLERS = 64


class JetStreamBus:
    is_shared = True

    def __init__(self, url: str, ca_file: Path | None = None, lease_seconds: float = _LEASE_SECONDS) -> None:
        self._closing = False
        self._consumers: list[asyncio.Task[None]] = []
        self._memberships: list[Future[None]] = []
        self._lease_seconds = lease_seconds
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(_MOST_HANDLERS, "handler"))
        Thread(target=self._loop.run_forever, name="nats", daemon=True).start()
        try:
            self._call(asyncio.wait_for(self._connect(url, ca_file), _CONNECT_SECONDS))
        except FAULTS as error:
            raise Unavailable("NATS with JetStream cannot be reached; check BENCHGATE_NATS_URL") from error

    def publish(self, event: Message) -> None:
        subject = subject_of(type(event))
        try:
            # The stream picks it up from the subject. Its receipt is not awaited, since a loss does no harm.
            self._call(
                self._connection.publish(subject, event.SerializeToString(), headers=trace_headers() or None)
            )
        except FAULTS as error:
            logger.warning("could not publish a %s: %r", subject, error)

    def consume(
        self, event_type: type[Event], group: str, handler: Callable[[Event], None], at_once: int = 1
    ) -> None:
        async def start() -> None:
            subscription = await self._subscribe(event_type, group)
            self._consumers.append(asyncio.create_task(self._pull(subscription, event_type, group, handler)))

        # Each fetches only while it is idle, which leaves the rest to other processes.
        for _ in range(at_once):
            self._call(start())

    def listen(self, event_type: type[Event], handler: Callable[[Event], None]) -> None:
        async def on_message(message: Msg) -> None:
            handle(handler, event_type.FromString(message.data), "listener", message.headers or {}, 0)

        self._call(self._connection.subscribe(subject_of(event_type), cb=on_message))
        self._call(self._connection.flush())

    def leads(self, role: str) -> bool:
        return self._call(self._election.hold(role))

    def resign(self, role: str) -> None:
        self._call(self._election.resign(role))

    def join(self, group: str) -> Callable[[str], bool]:
        membership = Membership(self._connection, group, silence_seconds=self._lease_seconds / 3)
        self._memberships.append(asyncio.run_coroutine_threadsafe(membership.run(), self._loop))
        return membership.is_assigned

    def is_connected(self) -> bool:
        return self._connection.is_connected

    def close(self) -> None:
        for membership in self._memberships:
            membership.cancel()
        self._call(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _call(self, coroutine: Coroutine[Any, Any, Answer]) -> Answer:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _connect(self, url: str, ca_file: Path | None) -> None:
        async def on_error(error: Exception) -> None:
            logger.warning("NATS: %r", error)

        self._connection = await nats.connect(
            url.split(","),
            tls=ssl.create_default_context(cafile=ca_file) if ca_file else None,
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            error_cb=on_error,
        )
        self._jetstream = self._connection.jetstream(timeout=_CALL_SECONDS)
        await self._jetstream.add_stream(_STREAM)
        self._election = Election(self._connection, self._jetstream, self._lease_seconds)

    async def _subscribe(self, event_type: type[Message], group: str) -> JetStreamContext.PullSubscription:
        await self._jetstream.add_stream(_STREAM)
        return await self._jetstream.pull_subscribe(
            subject_of(event_type),
            durable=f"{group}-{event_type.DESCRIPTOR.name}",
            stream=_STREAM.name,
            config=ConsumerConfig(ack_wait=_ACK_WAIT_SECONDS, max_deliver=MAX_DELIVERIES),
        )

    async def _pull(
        self,
        subscription: JetStreamContext.PullSubscription,
        event_type: type[Event],
        group: str,
        handler: Callable[[Event], None],
    ) -> None:
        reconnects = self._connection.stats["reconnects"]
        while not self._closing:
            try:
                if reconnects != (now := self._connection.stats["reconnects"]):
                    # The server may have come back without its data, and so without this consumer.
                    lost, subscription = subscription, await self._subscribe(event_type, group)
                    reconnects = now
                    await lost.unsubscribe()
                for message in await subscription.fetch(1, _FETCH_SECONDS):
                    await self._deliver(message, event_type, group, handler)
            except TimeoutError:
                continue
            except FAULTS as error:
                logger.warning("could not fetch a %s: %r", subject_of(event_type), error)
                await asyncio.sleep(_FETCH_SECONDS)

    async def _deliver(
        self, message: Msg, event_type: type[Event], group: str, handler: Callable[[Event], None]
    ) -> None:
        def work() -> None:
            event = event_type.FromString(message.data)
            handle(handler, event, group, message.headers or {}, message.metadata.num_pending)

        running = self._loop.run_in_executor(None, work)
        while not (await asyncio.wait([running], timeout=_ACK_WAIT_SECONDS / 3))[0]:
            await message.in_progress()
        if not (error := running.exception()):
            await message.ack()
        elif message.metadata.num_delivered < MAX_DELIVERIES:
            await message.nak(delay=RETRY_DELAY_SECONDS)
        elif isinstance(error, Unavailable):
            logger.warning("left a %s to the sweep: %s", message.subject, error)
            await message.term()
        else:
            logger.error("set aside a %s", message.subject, exc_info=error)
            SET_ASIDE.add(1, {"group": group})
            headers = {"Benchgate-Group": group, "Benchgate-Reason": ascii(error)[:_REASON_CHARACTERS]}
            await self._connection.publish(
                f"{SET_ASIDE_SUBJECT}.{event_type.DESCRIPTOR.name}", message.data, headers=headers
            )
            await message.term()

    async def _close(self) -> None:
        self._closing = True
        self._election.close()
        await asyncio.gather(*self._consumers)
        with suppress(*FAULTS):
            await self._connection.close()
