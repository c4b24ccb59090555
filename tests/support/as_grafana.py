"""python -m tests.support.as_grafana STORE: answers each line's query with the rights of Grafana's user.

A process has one engine with one user, so this one's user is made from the file that ClickHouse is given.
"""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from chdb.session import Session

USER_FILE = Path(__file__).parents[2] / "k8s/grafana/grafana-user.xml"


def write_configuration(folder):
    # An embedded store's database is `default`, as is its user.
    users = ElementTree.fromstring(USER_FILE.read_text().replace("ON benchgate.", "ON default."))
    users.find("users/grafana").tag = "default"
    # Only a server knows `changeable_in_readonly`, and only a server comes with these two defaults.
    profile = users.find("profiles/grafana")
    profile.remove(profile.find("constraints"))
    ElementTree.SubElement(users.find("profiles"), "default")
    ElementTree.SubElement(ElementTree.SubElement(users, "quotas"), "default")
    ElementTree.ElementTree(users).write(folder / "users.xml")
    (folder / "config.xml").write_text(
        f"<clickhouse><users_config>{folder}/users.xml</users_config></clickhouse>"
    )
    return folder / "config.xml"


def answer(session, sql):
    try:
        return json.loads(session.query(sql, "JSON").bytes() or "{}")
    except RuntimeError as error:
        return {"error": str(error)}


if __name__ == "__main__":
    os.environ["GRAFANA_CLICKHOUSE_PASSWORD"] = ""
    with TemporaryDirectory() as folder:
        session = Session(f"{sys.argv[1]}?config-file={write_configuration(Path(folder))}")
        for line in sys.stdin:
            print(json.dumps(answer(session, json.loads(line))), flush=True)
        session.close()
