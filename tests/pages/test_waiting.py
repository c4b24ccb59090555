"""Pages that wait for analysis leave threads for other readers."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import islice

import pytest

from benchgate_gate.web import checks, server
from tests.support.runs import new_repository, upload


@pytest.mark.parametrize(
    ("path", "words"), [("/check", "Pending: check of"), ("/", "the scan did not finish")]
)
def test_only_some_pages_wait_while_analysis_is_silent(web, host, client, monkeypatch, path, words):
    query = {"repository": new_repository(), "commit": "a"}
    monkeypatch.setattr(checks, "_VERDICT_SECONDS", 50)
    with ThreadPoolExecutor(server._THREADS) as pool, monkeypatch.context() as silence:
        silence.setattr(host.bus, "publish", lambda event: None)
        client.submit([upload(query["repository"], "a", {"only": 1})])
        asked = {
            pool.submit(
                web.get, path, params=query if path == "/check" else {"repository": query["repository"]}
            )
            for _ in range(server._THREADS)
        }
        answered = set(islice(as_completed(asked, 40), server._THREADS - server._WAITING_THREADS))
        assert all(words in each.result().text for each in answered)
        assert web.get("/runs", params=query).status_code == 200
        assert not any(each.done() for each in asked - answered)
    assert all(words not in each.result().raise_for_status().text for each in asked - answered)
