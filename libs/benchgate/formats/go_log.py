"""Splits the output of `go test -bench` into what each package's test binary printed."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from benchgate.formats.logs import cut_short, unfinished_line
from benchgate.formats.model import Result
from benchgate.formats.results import failed, skipped

_NAME = r"Benchmark(?![a-z]|DotNet)\S*+"
_VALUE = r"[-+]?(?:\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|NaN|Inf)"
_PAIRS = rf"(?:[ \t]++{_VALUE}[ \t]++(?![\d.]+(?!\S))\S++)++[ \t]*$"  # "12.5 ns/op  3 B/op"
_TELLTALE = re.compile(rf"\n(?:{_NAME}(?:[ \t]+\d| *\t)|goos: |FAIL\t| *--- (?:FAIL|SKIP): Benchmark)")
_LINE = re.compile(rf"\n(?:({_NAME})[ \t]++([1-9]\d*+)({_PAIRS})|.*)", re.MULTILINE)
# Go prints a name, runs the benchmark and then prints the numbers, so its prints can surround the name.
_STARTED = re.compile(rf"({_NAME}) *\t")
_LATE_NUMBERS = re.compile(rf"(?<![\d.])(\d++)(?=\t)({_PAIRS})")
_OUTCOME = re.compile(rf"--- (FAIL|SKIP): ({_NAME}).*((?:\n[ \t]+(?!---)\S.*)*)")
_PANIC = re.compile(r"(?:^|\t)((?:panic|fatal error): .*)")
_SETTING = re.compile(r"(goos|goarch|pkg|cpu):(.*)")
_DIRECTION = re.compile(r"Unit (\S+) .*?better=(higher|lower)")
_VERDICT = re.compile(r"(ok|FAIL) *\t(\S+)")
_PART_OF_RESULT = re.compile(rf"{_NAME}(?: *$|[ \t]+\d)|(?:.*?Benchmark.*|.*  )\b\d++\t|\d+\t")
_WHOLE_UNITS = ("/op", "/s", "/sec")


@dataclass
class Package:
    settings: dict[str, str]
    rows: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # a name's pairs
    iterations: dict[str, float] = field(default_factory=dict)  # of a name's last row
    announced: set[str] = field(default_factory=set)  # with -v, names as they are without the -N suffix
    problems: dict[str, Result] = field(default_factory=dict)
    failure: str | None = None


class GoLog:
    def __init__(self, log: str) -> None:
        self.packages = [Package({})]
        self.lower_is_better: dict[str, bool] = {}  # by unit, where the log says
        self._log = log
        self._running = ""
        if not _TELLTALE.search(log):
            return
        last_line = unfinished_line(log)
        if _PART_OF_RESULT.match(last_line) and not last_line.rstrip().endswith(_WHOLE_UNITS):
            raise cut_short(last_line)
        for line in _LINE.finditer(log):
            if line[1]:
                self._abandon_running()
                self.packages[-1].rows[line[1]].append(line[3])
                self.packages[-1].iterations[line[1]] = float(line[2])
            else:
                self._read_package_line(line[0][1:])
                self._read_benchmark_line(line[0][1:], line.start() + 1)
        self._abandon_running()

    def _read_package_line(self, text: str) -> None:
        package = self.packages[-1]
        if setting := _SETTING.match(text):
            key, value = setting[1], setting[2].strip()
            if package.rows and package.settings.get(key, "") != value:
                self.packages.append(Package(dict(package.settings)))
            self.packages[-1].settings[key] = value
        elif direction := _DIRECTION.match(text):
            self.lower_is_better[direction[1]] = direction[2] == "lower"
        elif verdict := _VERDICT.match(text):
            self._abandon_running()
            if not package.rows:  # Go prints the settings only once a benchmark has worked
                package.settings["pkg"] = verdict[2]
            if verdict[1] == "FAIL" and all(problem.skipped for problem in package.problems.values()):
                package.failure = package.failure or " ".join(text.split())
            self.packages.append(Package(package.settings | {"pkg": ""}))
        elif ("panic: " in text or "fatal error: " in text) and (panic := _PANIC.search(text)):
            package.failure = package.failure or panic[1]

    def _read_benchmark_line(self, text: str, offset: int) -> None:
        package = self.packages[-1]
        if "Benchmark" in text and text[0].strip():
            if started := _STARTED.search(text):
                self._abandon_running()
                self._running = started[1]
            elif " " not in text:
                package.announced.add(text)
        if "--- " in text and (outcome := _OUTCOME.match(self._log, offset + text.index("--- "))):
            report = failed if outcome[1] == "FAIL" else skipped
            package.problems[outcome[2]] = report(outcome[2], " ".join(outcome[3].split()))
            self._running = ""
        elif self._running and (numbers := _LATE_NUMBERS.search(text)):
            if numbers[1] == "0":  # it stopped after its trial iteration, and the numbers are NaN
                package.problems[self._running] = skipped(self._running, "it ran no iterations")
            else:
                package.rows[self._running].append(numbers[2])
                package.iterations[self._running] = float(numbers[1])
            self._running = ""

    def _abandon_running(self) -> None:
        if self._running:
            package = self.packages[-1]
            reason = package.failure or "it started but gave no result"
            package.problems.setdefault(self._running, failed(self._running, reason))
            self._running = ""
