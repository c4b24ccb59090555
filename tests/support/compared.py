"""A project's files on a base and a head, each with its prepared driver."""

import subprocess
from dataclasses import dataclass
from statistics import median

from benchgate.client.git import Git
from benchgate.client.sources import Sources
from benchgate.stats.causes import find_causes
from benchgate_runner.drivers.driver import Driver
from tests.support.driven import driver_for

_COMMIT = "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm base"


def checkout(folder, command, files, edits=None, build=":"):
    """Commits the files, then makes the edits and builds."""
    tree = folder / "tree"
    folder.mkdir(exist_ok=True)
    driver_for(folder, ["true"], files)
    subprocess.run(_COMMIT, shell=True, cwd=tree, check=True)
    driver_for(folder, ["true"], edits or {})
    subprocess.run(build, shell=True, cwd=tree, check=True)
    driver = driver_for(folder, command, {})
    driver.prepare()
    return driver


def work_of(driver, name, seconds=1e-6):
    ((_, work),) = driver.count({name: seconds})
    if isinstance(work, Exception):
        raise work
    return work


def instructions(driver, name):
    """The count, which must repeat within 0.2%."""
    counts = work_of(driver, name).instructions
    assert len(counts) > 1
    assert max(counts) <= 1.002 * min(counts)
    return median(counts)


def profile_of(driver, name, cost, seconds=1e-6):
    with driver.profiler(name, seconds, cost) as batch:
        return Sources(Git(driver.site.folder), "HEAD").place(batch())


@dataclass
class Compared:
    base: Driver
    head: Driver

    def ratio(self, name):
        return instructions(self.head, name) / instructions(self.base, name)

    def first_cause(self, name, cost):
        base, head = (profile_of(each, name, cost) for each in (self.base, self.head))
        return find_causes(base, head, head.total / base.total)[0]

    def unaffected(self, *changed):
        return self.head.unaffected([self.head.site.folder / each for each in changed], lambda: self.base)
