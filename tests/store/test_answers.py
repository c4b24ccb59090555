"""An embedded store repeats a standing query only after a write, and never answers from before one."""

from contextlib import suppress

import pyarrow as pa
import pytest

from benchgate.store.answers import Answers

SQL = "SELECT a FROM events WHERE a NOT IN (SELECT a FROM deliveries)"


def get(answers, now, **parameters):
    """What the query gives while the store itself would say `now`."""
    return answers.get(SQL, parameters, lambda: pa.table({"a": [now]}))["a"][0].as_py()


@pytest.mark.parametrize(("table", "expected"), [("events", 2), ("deliveries", 2), (None, 2), ("other", 1)])
def test_a_write_outdates_its_tables_answers_even_if_it_fails(table, expected):
    answers = Answers()
    with suppress(OSError), answers.writing(table):
        assert (get(answers, 1), get(answers, 2), get(answers, 3, other="parameter")) == (1, 1, 3)
        raise OSError
    assert get(answers, 2) == expected


def test_an_answer_that_a_write_overtook_is_not_given_again():
    answers = Answers()

    def overtaken():
        with answers.writing("events"):
            return pa.table({"a": [1]})

    answers.get(SQL, {}, overtaken)
    assert get(answers, 2) == 2
