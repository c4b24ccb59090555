import pytest

from tests.support.receivers import WebReceiver
from tests.support.trends import Mainline


@pytest.fixture
def main(host, client, project):
    """Its subscriptions go with it, since the services outlive the test and would go on trying."""
    line = Mainline(host, client, project)
    yield line
    for status in line.alerts.subscriptions():
        line.alerts.delete_subscription(status.subscription.name)


@pytest.fixture
def receiver(monkeypatch):
    with WebReceiver() as receiver:
        monkeypatch.setenv("BENCHGATE_ALERT_TARGETS", receiver.url)
        yield receiver
