"""ClickHouse's engine reads the files that its pod mounts, though only a server would open the ports."""

import os
import re
import subprocess
import sys

# These stand in for the image's own two files.
CONFIG = "<clickhouse><users_config>users.xml</users_config></clickhouse>"
USERS = """<clickhouse><profiles><default/></profiles><quotas><default/></quotas>
<users><default><password/><access_management>1</access_management></default></users></clickhouse>"""
QUERY = "import chdb, sys; print(chdb.connect(f'data?config-file={sys.argv[1]}').query(sys.argv[2], 'TSV'))"


def test_engine_makes_the_database_and_the_users(pods, tmp_path):
    pod, config = pods["clickhouse"], tmp_path / "config.xml"
    config.write_text(CONFIG)
    (tmp_path / "users.xml").write_text(USERS)

    def ask(query, without):
        for path, text in pod.files.items():
            if path.endswith(".xml"):
                file = tmp_path / path.removeprefix("/etc/clickhouse-server/")
                file.parent.mkdir(exist_ok=True)
                file.write_text(re.sub(without, "", text, flags=re.DOTALL))
        command = [sys.executable, "-c", QUERY, config, query]
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | pod.variables, capture_output=True, text=True
        )

    # The embedded engine does not read the server setting that these constraints need, and logs in as `default`.
    constraints = "<constraints>.*?</constraints>"
    assert "AUTHENTICATION_FAILED" in ask("SELECT 1", without=constraints).stderr
    grants = ask(
        """SELECT DISTINCT user_name, database = currentDatabase(), access_type FROM system.grants
        WHERE user_name = 'grafana' OR user_name = 'benchgate' AND access_type = 'INSERT' ORDER BY ALL""",
        without=f'{constraints}|<default remove="remove"/>',
    )
    assert grants.stdout.split() == ["benchgate", "1", "INSERT", "grafana", "1", "SELECT"], grants.stderr
