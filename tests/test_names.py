"""Patterns, repository names and machine keys."""

import fnmatch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.model.identity import machine_key, repository_name
from benchgate.model.patterns import matches, select
from benchgate.v1.records_pb2 import Machine


@given(st.text("ab*", max_size=6), st.text("ab", max_size=6))
def test_star_matches_as_in_a_shell(pattern, name):
    assert matches(pattern, name) == fnmatch.fnmatchcase(name, pattern)


def test_people_can_name_a_benchmark_by_whole_words():
    names = ["t.py::test_sort[10]", "t.py::test_sort[100]", "t.py::test_sort_big"]
    assert select("test_sort", names) == set(names[:2])
    assert select("test_sort[10]", names) == {names[0]}
    assert select("*big", names) == {names[2]}
    assert select("sort", names) == set()


@pytest.mark.parametrize(
    "spelling",
    [
        "https://example.com/team/app",
        "https://user:secret@Example.com:8443/Team/App.git/",
        "git@example.com:team/app.git",
        "ssh://git@example.com:2222/team/app.git",
        "example.com/team/app",
    ],
)
def test_spellings_of_one_remote(spelling):
    assert repository_name(spelling) == "example.com/team/app"


def test_machine_key_follows_the_hardware_and_never_changes():
    def key(model="Example CPU", count=4, regions=1):
        return machine_key(Machine(processor_models=[model], processor_count=count, memory_regions=regions))

    assert key() == key("Example  CPU @ 2.60GHz") == "917486543b25cded"
    assert len({key(), key("Other CPU"), key(count=8), key(regions=2)}) == 4
