"""The plugin that takes over `asv run`. asv loads it from a configuration file of benchgate's own.

Variables tell it what to do:

    BENCHGATE_CONFIG    the user's configuration file, or the folder that has it; always given
    BENCHGATE_SCRATCH   a folder for what must not go into the tree; always given
    BENCHGATE_RESULTS   leave a copy of the results in this file, and benchmarks.json above its folder
    BENCHGATE_NAMES     run only the benchmarks that this file lists
    BENCHGATE_LISTING   run nothing, and write to this file what `asv_turns.py` needs
"""

from __future__ import annotations

import copy
import itertools
import json
import os
import re
import shutil
from argparse import Namespace
from pathlib import Path
from typing import Any

from asv import environment, runner, util
from asv.benchmarks import Benchmarks
from asv.commands import run
from asv.config import Config
from asv.plugin_manager import plugin_manager
from asv.repo import get_repo

from .serving import as_read

_run_as_asv = run.Run.run_from_conf_args


def _run(_own: object, args: Namespace) -> Any:
    conf = _users_config(Path(os.environ["BENCHGATE_CONFIG"]))
    if listing := os.environ.get("BENCHGATE_LISTING"):
        Path(listing).write_text(json.dumps(_listing(conf, args)))
        return 0
    if chosen := os.environ.get("BENCHGATE_NAMES"):
        names = json.loads(Path(chosen).read_bytes())
        args.bench = ["^" + re.escape(name).replace(">", r"( at 0x\w+)?>") + "$" for name in names]
        args.set_commit_hash, args.profile = None, False
        conf.results_dir = str(Path(os.environ["BENCHGATE_SCRATCH"], "unread"))
    _copy_results(conf, Path(os.environ["BENCHGATE_RESULTS"]))
    return _run_as_asv(conf, args)


def _users_config(path: Path) -> Any:
    file = path / "asv.conf.json" if path.is_dir() else path
    os.chdir(file.parent)
    # Given no file, asv looks for asv.conf.jsonc.
    conf = Config.load(None if path.is_dir() and not file.exists() else str(file))
    for plugin in conf.plugins:
        plugin_manager.import_plugin(plugin)
    return conf


def _copy_results(conf: Any, file: Path) -> None:
    """Saves results as they come. In an existing environment, asv saves none unless it is told their commit."""

    def run_benchmarks(benchmarks: Any, env: Any, results: Any, **options: Any) -> None:
        runner.run_benchmarks(benchmarks, env, results=results, **options)
        own = copy.deepcopy(results)
        for earlier in set(own.get_all_result_keys()) - set(benchmarks):
            own.remove_result(earlier)
        # They are of the tree that ran, whichever commit the command names.
        own._commit_hash, own._date, own._filename = "", None, file.name
        own.save(str(file.parent))
        shutil.copy(Benchmarks.get_benchmark_file_path(conf.results_dir), file.parent.parent)

    run.run_benchmarks = run_benchmarks


def _listing(conf: Any, args: Namespace) -> dict[str, Any]:
    found = list(environment.get_environments(conf, args.env_spec))
    if len(found) != 1 or not environment.is_existing_only(found):
        raise util.UserError("measuring in turns needs one existing environment")
    conf.dvcs = "none"
    benchmarks = Benchmarks.discover(conf, get_repo(conf), found, [None], regex=args.bench)
    cases = {}
    for name, benchmark in benchmarks.items():
        combinations = list(itertools.product(*benchmark["params"]))
        for index in benchmarks.benchmark_selection[name] or ():
            cases[as_read(f"{name}({', '.join(combinations[index])})")] = f"{name}-{index}"
        if not benchmark["params"]:
            cases[name] = name
    return {
        "python": found[0]._executable,
        "variables": found[0].env_vars,
        "script": runner.BENCHMARK_RUN_SCRIPT,
        "folder": str(Path(conf.benchmark_dir).absolute()),
        "attributes": args.attribute or {},
        "cases": cases,
        "definitions": {name: {"unit": each["unit"]} for name, each in benchmarks.items()},
    }


run.Run.run_from_conf_args = staticmethod(_run)
