"""Exit status 1 is a verdict and nothing else, and no output commands a terminal or a CI system."""

import json
import os
import re
import subprocess
import sys
from contextlib import chdir

import click
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from benchgate_cli.main import main
from benchgate_cli.streams import inert
from tests.support.project import BENCHGATE

HOSTILE = [
    "::error::a",
    " \u00a0::error::b",
    "c ##[error]d",
    "e\x1b]0;f\x07\x1b[2J\x9b2J\x1b[8m\r::error::g\n::error::h",
]


def assert_inert(text):
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x80-\x9f]|##\[", text)
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())


def failing_with(error, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr("benchgate.client.workspace.Workspace.here", fail)
    return CliRunner().invoke(main, ["check"])


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (KeyError("x"), 2, "(KeyError: 'x'); for a bug report, run it again with BENCHGATE_TRACEBACK=1"),
        (RecursionError("deep " * 1000), 2, "RecursionError"),
        (MemoryError(), 2, "(MemoryError)"),
        (ImportError("libfoo.so"), 2, "libfoo.so"),
        (EOFError(), 2, "EOFError"),
        (SystemExit("a library gave up"), 2, "a library gave up"),
        (click.FileError("a.json"), 2, "a.json"),
        (click.Abort(), 130, "Interrupted"),
        (KeyboardInterrupt(), 130, "Interrupted"),
        (BrokenPipeError(), 141, ""),
    ],
)
def test_a_failure_is_no_verdict(monkeypatch, error, status, words):
    result = failing_with(error, monkeypatch)
    assert result.exit_code == status
    assert words in result.stderr
    assert len(result.stderr) < 500
    assert "Traceback" not in result.stderr


def test_the_traceback_is_there_for_the_asking(monkeypatch):
    monkeypatch.setenv("BENCHGATE_TRACEBACK", "1")
    result = failing_with(ValueError(HOSTILE[-1]), monkeypatch)
    assert (result.exit_code, "in fail" in result.stderr) == (2, True)
    assert_inert(result.stderr)


def test_output_that_has_nowhere_to_go_is_no_verdict():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as closed, open("/dev/full", "wb") as full:  # noqa: PTH123
        piped = subprocess.run([*BENCHGATE, "--help"], stdout=closed, stderr=subprocess.PIPE)
        lost = subprocess.run([*BENCHGATE, "--help"], stdout=full, stderr=subprocess.PIPE)
        unheard = subprocess.run([*BENCHGATE, "--nonsense"], stderr=closed)
    assert (piped.returncode, piped.stderr) == (141, b"")
    assert (lost.returncode, lost.stderr) == (2, b"Error: [Errno 28] No space left on device\n")
    assert unheard.returncode == 2


def test_a_broken_installation_is_no_verdict():
    script = "import runpy, sys; sys.modules['click'] = None; runpy.run_module('benchgate_cli', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), "click" in done.stderr) == (2, 1, True)


@pytest.mark.parametrize("text", HOSTILE)
def test_errors_quote_arguments_as_text_even_on_a_terminal(project, text):
    project.commit()
    for arguments in (["submit", text], ["check", text], ["check", f"--{text}"], ["alerts", "ack", text]):
        with chdir(project.folder):
            result = CliRunner().invoke(main, arguments, env={"BENCHGATE_SERVER": project.server}, color=True)
        assert result.exit_code == 2
        assert_inert(result.stderr)


def test_names_stay_text_in_tables_and_whole_in_json(project):
    results = json.dumps([{"name": name, "unit": "ms", "value": 1} for name in HOSTILE])
    for _ in range(2):
        project.commit()
        project.ok("submit", "-", stdin=results)
    for arguments in (["check", "--all"], ["history"], ["history", "*"]):
        shown = project.ok(*arguments).out
        assert "::error::a" in shown
        assert_inert(shown)
    checked = project.ok("check", "--json")
    assert_inert(checked.out)
    assert {HOSTILE[0], HOSTILE[2], HOSTILE[3]} < {row["name"] for row in checked.json["rows"]}


def test_a_harness_s_own_output_passes_as_it_is(project):
    project.commit()
    said = "::warning::\x1b[1mslow\n"
    assert said in project.benchgate("run", "--", "printf", said).err


def test_logs_are_text_and_brief():
    script = """
import logging, sys
from benchgate.client.workspace import Workspace
from benchgate_cli.main import main
def here(*_):
    logging.getLogger("benchgate").error(sys.argv[1], exc_info=ValueError("inner"))
    raise KeyboardInterrupt
Workspace.here = here
main(["check"])
"""
    logged = subprocess.run([sys.executable, "-c", script, HOSTILE[-1]], capture_output=True).stderr.decode()
    assert "(ValueError: inner); for a bug report" in logged
    assert_inert(logged)


@given(st.lists(st.sampled_from([*":#[ \n\r\t\x1b\x00\x85\u3000a", "::", "##", "\x1b[0m"])).map("".join))
def test_no_mixture_of_pieces_makes_a_command(text):
    assert_inert(inert(text))
    assert inert(inert(text)) == inert(text)
