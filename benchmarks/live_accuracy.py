"""Measures how often `benchgate run` and `bisect` are right with real harnesses on a disturbed machine.

    python -m benchmarks.live_accuracy --verify 10                  # are the slowdowns of their planned size?
    python -m benchmarks.live_accuracy --count 200 --jobs 2 --results trial.jsonl
    python -m benchmarks.live_accuracy --size full --history 0 --count 8           # for the cost
    python -m benchmarks.live_accuracy --bisect 20
    python -m benchmarks.live_accuracy --options=--count --history 1 --languages python,go,cpp
    python -m benchmarks.live_accuracy --polls 6                    # where time and instructions disagree

There is a small project in each of four languages. Half of the pull requests change only docs or add unused code.
Each of the others raises one benchmark's work by 5% or 10% (in JavaScript, 10% or 20%). A quick suite has eight
benchmarks and takes seconds. A full one has twelve, among them one of a second, and takes a minute.

The cost is a pull request's time, less that of `--build`, over the time of the harness alone. It includes Go's builds.
With --results, the same command goes on where it stopped, and `--count 0` only prints the tables.
"""

import argparse
import hashlib
import json
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from benchmarks.live import plan, scoring, trials
from benchmarks.live.neighbours import DISTURBANCES, neighbours
from benchmarks.live.projects import BENCHMARKS, PROJECTS
from benchmarks.live.trials import Record
from benchmarks.live.verifying import true_sizes

_Plan = TypeVar("_Plan", plan.PullRequest, plan.Search)


class Trial:
    """Makes the pull requests and searches that the results lack, and adds their records."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self._options, self._scratch = options, scratch
        self._file: Path = options.results or scratch / "results.jsonl"
        self._benchgate = trials.Benchgate(options.benchgate, not options.without_drivers, options.options)
        self._conditions = {
            "size": options.size,
            "disturbance": options.disturbance,
            **asdict(self._benchgate),
        }
        self._deadline = time.monotonic() + 60 * options.minutes

    def records(self, topic: str) -> list[Record]:
        """Returns the records that were made under this trial's conditions."""
        records = map(json.loads, self._file.read_text().splitlines() if self._file.exists() else ())
        return [each for each in records if (each["topic"], each["conditions"]) == (topic, self._conditions)]

    def judge_pull_requests(self) -> None:
        options = self._options
        planned = plan.pull_requests(
            options.languages, options.history, options.size, options.seed, self._benchgate.counts
        )
        changes = self._still_to_do("pull request", islice(planned, options.count))
        polls = plan.poll_changes([each for each in options.languages if PROJECTS[each].polls], options.seed)
        changes += self._still_to_do("pull request", islice(polls, options.polls))
        digest = hashlib.sha256(json.dumps(self._conditions).encode()).hexdigest()[:12]
        kept = self._file.with_suffix(".stores").absolute() / digest

        def prepare(language: str) -> tuple[str, trials.Main]:
            histories = {each.history for each in changes if each.language == language}
            folder = self._scratch / language
            main = trials.prepare_main(self._benchgate, language, options.size, histories, folder, kept)
            print(f"{language}: the suite takes {main.suite_seconds:.1f} s", flush=True)
            return language, main

        with ThreadPoolExecutor(options.jobs) as pool:
            mains = dict(pool.map(prepare, dict.fromkeys(each.language for each in changes)))
        self._make(
            "pull request",
            changes,
            lambda change: trials.judge(self._benchgate, mains[change.language], change),
            lambda record: scoring.score(record).words,
        )

    def bisect(self) -> None:
        options = self._options
        planned = islice(plan.searches(options.languages, options.size, options.seed), options.bisect)
        self._make(
            "search",
            self._still_to_do("search", planned),
            lambda search: trials.bisect(self._benchgate, options.size, search),
            scoring.search_outcome,
        )

    def _still_to_do(self, topic: str, planned: Iterable[_Plan]) -> list[_Plan]:
        done = [each["plan"] for each in self.records(topic)]
        return [each for each in planned if asdict(each) not in done]

    def _make(
        self,
        topic: str,
        plans: Sequence[_Plan],
        make: Callable[[_Plan], Record],
        say: Callable[[Record], str],
    ) -> None:
        def in_time(planned: _Plan) -> Record | None:
            if time.monotonic() > self._deadline:
                return None
            return {"topic": topic, "conditions": self._conditions, "plan": asdict(planned)} | make(planned)

        pool = ThreadPoolExecutor(self._options.jobs)
        try:
            for future in as_completed([pool.submit(in_time, each) for each in plans]):
                if record := future.result():
                    with self._file.open("a") as file:
                        print(json.dumps(record), file=file)
                    title = " ".join(f"{key}={value}" for key, value in record["plan"].items())
                    print(f"{title}: {say(record)} in {record['seconds']:.0f} s", flush=True)
        finally:
            pool.shutdown(cancel_futures=True)


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--languages", type=lambda text: text.split(","), default=list(PROJECTS), help=",".join(PROJECTS))
    add("--history", type=lambda text: list(map(int, text.split(","))), default=[0, 8], help="default: 0,8")
    add("--size", choices=BENCHMARKS, default="quick")
    add("--disturbance", choices=DISTURBANCES, default="bursts")
    add("--count", type=int, help="pull requests in all; default: 200, or none with --bisect")
    add(
        "--polls",
        type=int,
        default=0,
        metavar="N",
        help="further ones that only sleep, or trade work for time",
    )
    add("--bisect", type=int, default=0, metavar="N", help="searches in all")
    add(
        "--verify",
        type=int,
        nargs="?",
        const=10,
        metavar="ROUNDS",
        help="only measure the slowdowns' true sizes",
    )
    add("--jobs", type=int, default=1, help="pull requests or searches at once")
    add("--minutes", type=float, default=float("inf"), help="start no more of them after this time")
    add("--seed", type=int, default=0)
    add("--benchgate", default=str(Path(sys.executable).with_name("benchgate")), metavar="PATH")
    add(
        "--without-drivers", action="store_true", help="pass --output, and give a search the harness's filter"
    )
    add("--options", default="", help="further ones of `run`; with --count, every slowdown is of 2%%")
    add("--results", type=Path, metavar="FILE", help="JSON lines; main's histories are kept beside it")
    options = parser.parse_args(arguments)
    if unknown := set(options.languages) - set(PROJECTS):
        parser.error(f"there is no project in {min(unknown)}; choose from {', '.join(PROJECTS)}")
    if options.polls and not any(PROJECTS[each].polls for each in options.languages):
        parser.error("--polls needs python, go or cpp")
    if not (program := shutil.which(options.benchgate)):
        parser.error(f"{options.benchgate} is not a program")
    options.benchgate = str(Path(program).absolute())
    if options.count is None:
        options.count = 0 if options.bisect or options.polls else 200
    return options


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parse(arguments)
    if options.verify:
        for language in options.languages:
            print(true_sizes(PROJECTS[language], options.size, options.verify), end="\n\n", flush=True)
        return
    with TemporaryDirectory(prefix="benchgate-") as scratch:
        trial = Trial(options, Path(scratch))
        with neighbours(options.disturbance, options.seed):
            trial.judge_pull_requests()
            trial.bisect()
        for topic, table in [("pull request", scoring.pull_request_table), ("search", scoring.search_table)]:
            if records := trial.records(topic):
                print(f"\n{table(records)}")


if __name__ == "__main__":
    main()
