import pytest

from benchgate.formats.model import Result
from tests.support.runs import new_repository, upload


def test_failure_while_packing_is_raised_as_it_is_and_stores_nothing(client, host):
    repository = new_repository()
    broken = upload(repository, "b", [Result("Parse", "time", "s", True, "fast")])
    with pytest.raises(TypeError):
        client.submit([upload(repository, "a", {"Parse": 1.0}), broken])
    with host.store.journals.current(repository) as journal:
        assert not journal.submissions
