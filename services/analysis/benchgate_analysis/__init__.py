"""The analysis service: judges runs against their baselines and watches history."""

from benchgate.runtime.host import Host
from benchgate_analysis.backtest import service as backtest_service
from benchgate_analysis.jobs import service as job_service
from benchgate_analysis.trends import service as trend_service
from benchgate_analysis.verdicts import service as verdict_service


def install(host: Host) -> None:
    verdict_service.install(host)
    trend_service.install(host)
    job_service.install(host)
    backtest_service.install(host)
