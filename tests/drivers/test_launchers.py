import shlex

import pytest

from benchgate_runner.drivers.launchers import find_program, without_shell


@pytest.mark.parametrize(
    "before",
    [
        "",
        ".venv/bin/python3.12 -X dev -m",
        "uv run --frozen",
        "uv run --with pytest",
        "env A=1 'B=x y' taskset -c 0,1 poetry run python -m",
        "npx --yes",
    ],
)
def test_a_harness_is_found_behind_launchers(before):
    words = shlex.split(before)
    assert find_program([*words, "pytest", "-k", "pytest"], "pytest") == len(words)


@pytest.mark.parametrize(
    "line", ["make pytest", "python bench.py pytest", "uv run tox -e pytest", "npm run pytest"]
)
def test_another_programs_argument_is_no_harness(line):
    assert find_program(line.split(), "pytest") is None


def test_only_a_plain_line_of_shell_is_taken_apart():
    line = "A=1 go test -run '^$' -bench .\n"
    assert without_shell(["bash", "-e", "-c", line]) == [
        "env",
        "A=1",
        "go",
        "test",
        "-run",
        "^$",
        "-bench",
        ".",
    ]
    for line in ("go test | tee out", "make\ngo test", 'go test "$FLAGS"', "pytest bench/*.py", "go 'test"):
        assert without_shell(["sh", "-c", line]) == ["sh", "-c", line]
