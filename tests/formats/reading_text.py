"""Short ways for the tests to read an input and look at what came out."""

import json

import pytest

from benchgate.errors import InvalidInput
from benchgate.formats.reading import read_captured


def outputs_of(content, **options):
    text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
    return read_captured(text if isinstance(text, bytes) else text.encode(), "out.txt", **options)


def by_key(outputs):
    return {(result.name, result.metric): result for output in outputs for result in output.results}


def results_of(content, **options):
    return by_key(outputs_of(content, **options))


def values_of(content, **options):
    return {key: result.value for key, result in results_of(content, **options).items()}


def refusal(content, **options):
    with pytest.raises(InvalidInput) as caught:
        outputs_of(content, **options)
    assert str(caught.value).startswith("out.txt: ")
    return str(caught.value)


def near(expected):
    """Without approx's absolute tolerance, which would accept any picosecond."""
    if isinstance(expected, dict):
        return {key: None if value is None else near(value) for key, value in expected.items()}
    return pytest.approx(expected, rel=1e-9, abs=0)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return str(path)
