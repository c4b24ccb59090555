"""What holds for all formats: detection, real CI logs, cuts and damage."""

import copy
import gzip
import json
import math
import random

import pytest

from benchgate.errors import InvalidInput
from benchgate.formats.harnesses import FORMATS
from tests.formats.examples import EVERY, IN_LOGS, JSON
from tests.formats.reading_text import outputs_of, results_of, values_of


def before_each_line(prefix):
    return lambda text: "".join(prefix + line for line in text.splitlines(keepends=True))


AS_CI_SAVES_IT = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "copied from a page": lambda text: text.replace(" ", "\u00a0"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "colours": lambda text: "".join(f"\x1b[1;32m{line}\x1b[0m\n" for line in text.splitlines()),
    "github": before_each_line("2024-03-01T10:00:00.1234567Z "),
    "gh run view": before_each_line("bench\tRun it\t2024-03-01T10:00:00.1234567Z "),
    "gitlab": before_each_line("2024-03-01T10:00:00.123456Z 01O "),
    "jenkins pipeline": before_each_line("[2024-03-01T10:00:00.123Z] "),
    "jenkins": before_each_line("10:00:00  "),
    "ts": before_each_line("10:00:00 "),
    "buildkite": before_each_line("\x1b_bk;t=1709287200000\x07"),
    "other output": lambda text: f'[INFO] 3 modules\n{{"msg": "go"}}\n{{"a": Some(1)}}\n{text}Done in 3 s\n',
}


def test_every_format_has_an_example():
    assert set(FORMATS) == {*EVERY, "criterion-folder"}


@pytest.mark.parametrize("name", EVERY)
def test_only_its_own_format_reads_an_example(name):
    assert outputs_of(EVERY[name]) == outputs_of(EVERY[name], format_name=name)


@pytest.mark.parametrize("saved", AS_CI_SAVES_IT)
def test_a_ci_log_reads_as_the_plain_output(saved):
    for text in IN_LOGS.values():
        assert outputs_of(AS_CI_SAVES_IT[saved](text)) == outputs_of(text)


def test_a_log_of_several_harnesses_loses_none():
    one_of_each = {outputs_of(text)[0].harness: text for text in IN_LOGS.values()}
    together = {output.harness: output for output in outputs_of("\n".join(one_of_each.values()))}
    assert together == {harness: outputs_of(text)[0] for harness, text in one_of_each.items()}


@pytest.mark.parametrize("name", [*IN_LOGS, "callgrind"])
def test_a_cut_anywhere_gives_no_wrong_number(name):
    data, whole = EVERY[name].encode(), results_of(EVERY[name])
    for length in range(len(data)):
        try:
            values = values_of(data[:length])
        except InvalidInput:
            continue
        for key, value in values.items():
            assert value is None or value in (whole[key].value, *whole[key].samples), data[:length]


def assert_sound_or_refused(content):
    try:
        results = results_of(content).values()
    except InvalidInput:
        return
    for result in results:
        assert result.name.encode()
        assert (result.value is None) == bool(result.error)
        numbers = [result.value or 0, *result.samples, *(result.interval or ())]
        assert all(math.isfinite(number) and (number >= 0 or result.unit != "s") for number in numbers)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", JSON)
def test_any_field_can_hold_anything(name):
    value = copy.deepcopy(JSON[name])
    for holder, key in list(places(value)):
        original = holder[key]
        for odd in (None, "", "\ud800", 0, -1, 10**400, math.nan, math.inf, True, [], [None], {}, {"a": 1}):
            holder[key] = odd
            assert_sound_or_refused(json.dumps(value))
        holder[key] = original


@pytest.mark.parametrize("name", EVERY)
def test_damaged_bytes_are_read_soundly_or_refused(name):
    generator, data = random.Random(name), EVERY[name].encode()
    for _ in range(150):
        at = generator.randrange(len(data))
        insert = generator.choice(
            [b"", b"-", b"NaN", b"9" * 400, b"e999", b"\n", b"\xff", b"\x00", b",", b'"']
        )
        assert_sound_or_refused(data[:at] + insert + data[at + generator.randrange(8) :])
