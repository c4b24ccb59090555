"""Uploads made by hand, for tests of the API that need no git."""

import uuid

from benchgate.client import Placement, RunUpload
from benchgate.formats.model import Output, Result
from benchgate.v1.ingest_pb2 import RunHeader
from benchgate.v1.records_pb2 import Commit, Revision, Run
from benchgate.v1.verdict_pb2 import Comparison


def new_repository():
    return f"example.com/{uuid.uuid4().hex}"


def timing(name, seconds):
    return Result(name, "time", "s", True, None, [seconds * (1 + step / 1000) for step in range(-2, 3)])


def upload(repository, commit, results, branch="main", **run):
    """`results` is a list of results, or seconds by name."""
    if isinstance(results, dict):
        results = [timing(name, seconds) for name, seconds in results.items()]
    header = RunHeader(run=Run(revision=Revision(repository=repository, commit=commit, branch=branch), **run))
    return RunUpload(header, [Output("test", results)], Placement(machine_key="box", on_this_host=False))


def edge(commit, parent=None):
    return Commit(id=commit, parents=[parent] if parent else [])


def comparison(repository, commit, **fields):
    return Comparison(revision=Revision(repository=repository, commit=commit), **fields)
