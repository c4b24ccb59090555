"""What differs between pytest-benchmark and pytest-codspeed. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import inspect
import json
import os
import platform
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest

from .probes import PROBE
from .serving import as_read
from .timing import Subject

_JIT_WARM_UP_SECONDS = 0.5


class PytestBenchmark:
    def __init__(self, config: pytest.Config) -> None:
        self._session = config._benchmarksession  # type: ignore[attr-defined]
        if self._session.disabled or self._session.skip:
            raise pytest.UsageError(
                "pytest's settings switch the benchmarks off; add --benchmark-enable or --benchmark-only"
            )

    def root(self, config: pytest.Config) -> Path:
        """Returns the folder at which the path in a name starts."""
        return config.rootpath

    def name(self, item: pytest.Item) -> str:
        return as_read(item.nodeid)

    def is_benchmark(self, item: pytest.Item) -> bool:
        return "benchmark" in getattr(item, "fixturenames", ())

    def results(self) -> Path:
        file = self._session.json
        return Path(file if isinstance(file, Path) else file.name)

    def readable_results(self) -> bytes:
        return self.results().read_bytes()

    def hand_over(self, serve: Callable[..., Any]) -> None:
        """Makes the fixture call `serve` with a `Subject` and the options of its warm-up."""

        def plain(fixture: Any, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            subject = Subject(function, lambda: (args, kwargs), **clock(fixture))
            return serve(subject, seconds=_JIT_WARM_UP_SECONDS) if fixture._warmup else serve(subject)

        def pedantic(fixture: Any, target: Callable[..., Any], **options: Any) -> Any:
            def set_up() -> Any:
                made = options["setup"]() if options["setup"] else None
                return made or (options["args"], options["kwargs"] or {})

            return _serve_pedantic(serve, target, set_up, options, **clock(fixture))

        def clock(fixture: Any) -> dict[str, Any]:
            return {"timer": fixture._timer, "disables_gc": fixture._disable_gc}

        kind = import_module("pytest_benchmark.fixture").BenchmarkFixture
        kind._raw, kind._raw_pedantic = plain, pedantic


class Codspeed:
    def __init__(self, config: pytest.Config) -> None:
        self._instrument = config.pluginmanager.getplugin("codspeed_plugin").instrument
        self._paths = import_module("pytest_codspeed.utils")

    def root(self, config: pytest.Config) -> Path:
        below = self._paths.get_git_relative_path(config.rootpath / "any")
        return (config.rootpath / "any").resolve().parents[len(below.parts) - 1]

    def name(self, item: pytest.Item) -> str:
        return as_read(self._paths.get_git_relative_uri_and_name(item.nodeid, item.config.rootpath)[0])

    def is_benchmark(self, item: pytest.Item) -> bool:
        return bool(import_module("pytest_codspeed.plugin").should_benchmark_item(item))

    def results(self) -> Path:
        return Path(os.environ["CODSPEED_PROFILE_FOLDER"], "results", f"{os.getpid()}.json")

    def readable_results(self) -> bytes:
        """Returns the results in pytest-benchmark's form, which benchgate reads."""
        benchmarks = [
            {
                "name": each["uri"],
                "stats": {
                    "rounds": each["stats"]["rounds"],
                    **{key: each["stats"][f"{key}_ns"] / 1e9 for key in ("median", "q1", "q3")},
                },
            }
            for each in json.loads(self.results().read_bytes())["benchmarks"]
        ]
        machine = {
            key: getattr(platform, key)()
            for key in ("system", "machine", "python_version", "python_implementation")
        }
        return json.dumps({"machine_info": machine, "benchmarks": benchmarks}).encode()

    def hand_over(self, serve: Callable[..., Any]) -> None:
        # The plugin has switched garbage collection off before it calls these.
        def plain(_marker: object, _name: str, _uri: str, function: Any, /, *args: Any, **kwargs: Any) -> Any:
            if PROBE and (test := _plain_test(function)):
                function, kwargs = (
                    test.obj,
                    {name: test.funcargs[name] for name in test._fixtureinfo.argnames},
                )
            return serve(Subject(function, lambda: (args, kwargs)))

        def pedantic(_marker: object, options: Any, _name: str, _uri: str) -> Any:
            return _serve_pedantic(serve, options.target, options.setup_and_get_args_kwargs, vars(options))

        if not hasattr(self._instrument, "measure_pedantic"):
            raise pytest.UsageError("measuring in turns needs pytest-codspeed 4 or later")
        self._instrument.measure, self._instrument.measure_pedantic = plain, pedantic


def find_harness(config: pytest.Config) -> PytestBenchmark | Codspeed:
    codspeed = config.pluginmanager.getplugin("codspeed_plugin")
    if getattr(codspeed, "is_codspeed_enabled", False):
        return Codspeed(config)
    if hasattr(config, "_benchmarksession"):
        return PytestBenchmark(config)
    cure = "add --codspeed" if codspeed else "install pytest-benchmark or pytest-codspeed"
    raise pytest.UsageError(f"no plugin of this pytest measures benchmarks; {cure}")


def _plain_test(function: object) -> pytest.Function | None:
    """Returns the marked test that this method runs, if calling its function does the same without pytest's work."""
    test = getattr(function, "__self__", None)
    return test if type(test) is pytest.Function and not inspect.iscoroutinefunction(test.obj) else None


def _serve_pedantic(
    serve: Callable[..., Any],
    target: Callable[..., Any],
    set_up: Callable[[], tuple[Sequence[Any], Mapping[str, Any]]],
    options: Mapping[str, Any],
    **clock: Any,
) -> Any:
    iterations, warm_ups = options["iterations"], options["warmup_rounds"]
    tear_down = options.get("teardown")  # since pytest-benchmark 5.2
    is_renewed = bool(options["setup"] or tear_down)
    # A second call might find a cache that the first filled, and so hide what the suite measures.
    runs_once = not is_renewed and (options["rounds"] + warm_ups) * iterations == 1
    subject = Subject(
        target, set_up, tear_down, most_calls=iterations * is_renewed, runs_once=runs_once, **clock
    )
    return serve(subject, calls=warm_ups * iterations)
