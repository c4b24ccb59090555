"""How the gate asks analysis for a verdict or a scan that the store lacks, and how analysis replies.

The result travels through the store, under a fingerprint that both work out. The reply covers the two cases in which
the gate would wait for it in vain: the work failed, or analysis is of another release and has other fingerprints.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from cachetools import TTLCache

from benchgate import __version__
from benchgate.errors import BenchgateError, Damaged, Unavailable
from benchgate.history.watch import WATCHER_VERSION
from benchgate.runtime.background import logging_failure
from benchgate.runtime.host import Host
from benchgate.runtime.news import LOOK_AGAIN_SECONDS, News
from benchgate.stats.defaults import RULE_VERSION
from benchgate.v1.events_pb2 import AnalysisReplied, AnalysisRequested, ScanRequested

_RELEASE = f"{__version__}, rule {RULE_VERSION}, watcher {WATCHER_VERSION}"
_MOST_REQUESTS = 10_000
# Long enough for a caller that polls. After that the gate asks again, and may find analysis upgraded.
_OTHER_RELEASE_SECONDS = 60


class Requests:
    """The gate's side. A request's id follows from its inputs, so calls that want the same result share one."""

    def __init__(self, host: Host) -> None:
        self.news = News(host)
        self._bus = host.bus
        self._unanswered: TTLCache[str, bool] = TTLCache(_MOST_REQUESTS, LOOK_AGAIN_SECONDS)
        self._failures: TTLCache[str, AnalysisReplied] = TTLCache(_MOST_REQUESTS, LOOK_AGAIN_SECONDS)
        self._keys: TTLCache[str, str] = TTLCache(_MOST_REQUESTS, _OTHER_RELEASE_SECONDS)
        self._lock = Lock()
        host.bus.listen(AnalysisReplied, self._on_reply)

    def send(self, request: AnalysisRequested | ScanRequested) -> None:
        """Publishes the request, unless the same one has just been sent or has just failed."""
        with self._lock:
            if request.id in self._unanswered or request.id in self._failures:
                return
            self._unanswered[request.id] = True
        self._bus.publish(request)

    def raise_if_failed(self, request_id: str) -> None:
        with self._lock:
            failed = self._failures.get(request_id)
        if failed and failed.store_error:
            raise (Damaged if failed.failure == Damaged.__name__ else Unavailable)(failed.store_error)
        if failed:
            raise BenchgateError(f"the analysis failed with {failed.failure}; that service's log says why")

    def key_from_other_release(self, request_id: str) -> str | None:
        """Returns the key under which analysis has stored the result, if it is of another release.

        Analysis read the journal after the gate asked. So while the gate still works out the same id, the
        result is for the same inputs.
        """
        with self._lock:
            return self._keys.get(request_id)

    def _on_reply(self, reply: AnalysisReplied) -> None:
        with self._lock:
            self._unanswered.pop(reply.request_id, None)
            if reply.failure:
                self._failures[reply.request_id] = reply
            elif reply.release != _RELEASE:
                self._keys[reply.request_id] = reply.key
            else:
                return  # the result has an event of its own
        self.news.announce(reply.repository)


@contextmanager
def replying(host: Host, repository: str, request_id: str) -> Iterator[AnalysisReplied]:
    """Analysis's side: surrounds the work for a request, which sets the reply's key, and publishes how it ended.

    A failure is logged and not raised, since the gate asks again.
    """
    reply = AnalysisReplied(repository=repository, request_id=request_id, release=_RELEASE)
    with logging_failure(f"a request about {repository}"):
        try:
            yield reply
        except Exception as error:
            reply.failure = type(error).__name__
            reply.store_error = str(error) if isinstance(error, Damaged | Unavailable) else ""
            raise
        finally:
            host.bus.publish(reply)
