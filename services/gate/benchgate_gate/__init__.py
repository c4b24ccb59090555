"""The gate service: merge checks and acknowledgements."""

from benchgate.runtime.host import Host
from benchgate_gate.admin import service as admin
from benchgate_gate.checks import service
from benchgate_gate.checks.answer_log import AnswerLog
from benchgate_gate.query import alerts, history, review, runs


def install(host: Host) -> None:
    log = AnswerLog(host)
    service.install(host, log)
    review.install(host, log)
    history.install(host)
    runs.install(host)
    alerts.install(host)
    admin.install(host)
