"""Runs as `sitecustomize` in a timed command's Python, which may be an old one, and profiles it to its end."""

import atexit
import cProfile
import os
from importlib import import_module


def _save(profile: cProfile.Profile, folder: str) -> None:
    profile.disable()
    graph = import_module("benchgate_agent.profiling").call_graph(profile)
    with open(f"{folder}/{os.getpid()}.json", "w", encoding="utf-8") as file:  # noqa: PTH123
        import_module("json").dump(graph, file)


if __name__ == "sitecustomize":
    _profile = cProfile.Profile()
    atexit.register(_save, _profile, os.environ["BENCHGATE_PROFILES"])
    _profile.enable()
