"""A line of commits with planted changes, stored by ingest's own code, and the commands that read it."""

import random

from benchgate.client import Placement
from benchgate.client.alerts import AlertClient
from benchgate.client.upload import submit_requests
from benchgate.v1.events_pb2 import RunStored
from benchgate_ingest.upload import read_upload
from benchgate_ingest.writer import store_upload
from tests.support.runs import edge, upload

STEADY = {f"steady{number}": 1.0 + number for number in range(4)}


class Mainline:
    """Commits are called c0, c1 and so on. A level is in seconds; None leaves the benchmark out."""

    def __init__(self, host, client, project):
        self.host = host
        self.client = client
        self.project = project
        self.repository = project.repository
        self.alerts = AlertClient(client, self.repository)
        self.settings = ""
        self.length = 0
        self.rng = random.Random(1)

    def grow(self, commits, machines=("box",), noise=0.005, every=1, subject="", run=None, **levels):
        """Adds commits in one upload. A level may be a function of the commit's number within this call."""
        runs, edges = [], []
        for index in range(commits):
            number, self.length = self.length, self.length + 1
            edges.append(edge(f"c{number}", number and f"c{number - 1}"))
            edges[-1].subject = subject
            if (number + 1) % every == 0:
                own = {name: level(index) if callable(level) else level for name, level in levels.items()}
                runs.append(self.run(f"c{number}", own, machines[number % len(machines)], noise, **run or {}))
        # Only the last run is announced, since a verdict for each of the others would take most of the time.
        receipts, added = store_upload(self.host.store, read_upload(submit_requests(runs, edges)))
        self.host.bus.publish(RunStored(repository=self.repository, submission_id=added[-1].id))
        return receipts

    def run(self, commit, levels, machine="box", noise=0.005, **fields):
        speed = 1 + len(machine.removeprefix("box")) / 3  # so that a pool's machines differ
        results = {
            name: speed * level * self.rng.gauss(1, noise)
            for name, level in (STEADY | levels).items()
            if level is not None
        }
        run = upload(self.repository, commit, results, **fields)
        run.header.settings.text = self.settings
        return type(run)(run.header, run.outputs, Placement(machine_key=machine, on_this_host=False))

    def json(self, *arguments):
        return self.project.ok(*arguments, "--json").json

    def scan(self, *options):
        return self.json("scan", *options)

    def found(self, *options):
        return [(each["name"], each["commit"], each["state"]) for each in self.scan(*options)["findings"]]

    def subscribe(self, name="team", *options):
        return self.json("alerts", "subscribe", name, *options)

    def events(self, name="team"):
        """Those that the stream has not read, once the watcher has caught up."""
        self.scan()
        return self.json("alerts", "read", name)["events"]

    def news(self, name="team"):
        return [(each["type"].removeprefix("alert."), each["data"]["commit"]) for each in self.events(name)]
