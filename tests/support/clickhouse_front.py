"""ClickHouse's HTTP interface over the embedded engine, where no server is installed: FOLDER PORT.

It serves clickhouse-connect's real HTTP transport, without compression or authentication.
"""

import re
import sys
import tempfile
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import chdb

from benchgate.store.database import SESSION_SETTINGS
from tests.support.loopback import QuietHandler

_INSERT = re.compile(rb"(INSERT INTO .*?) FORMAT (\w+)\n?", re.DOTALL)


class Handler(QuietHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    database = "default"

    def handle(self):
        self.engine = chdb.connect(sys.argv[1])
        self.engine.query("SET max_threads = 1")  # for tables this small, more cost more than the work
        try:
            super().handle()
        finally:
            self.engine.close()

    def do_POST(self):
        options = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        query = options["query"].encode() + b"\n" if "query" in options else b""
        request = query + self.read_body()
        try:
            self.reply(200, self.execute(request, options))
        except RuntimeError as error:
            code = re.search(r"Code: (\d+)", str(error))[1]
            self.reply(500, str(error).encode(), {"X-ClickHouse-Exception-Code": code})

    def execute(self, request, options):
        if (database := options.get("database", "default")) != self.database:
            self.engine.query(f"USE `{database}`")
            self.database = database
        for name in SESSION_SETTINGS.keys() & options.keys():
            self.engine.query(f"SET {name} = '{options[name]}'")
        if insert := _INSERT.match(request):
            with tempfile.NamedTemporaryFile() as file:
                file.write(request[insert.end() :])
                file.flush()
                self.engine.query(
                    f"{insert[1].decode()} FROM INFILE '{file.name}' FORMAT {insert[2].decode()}"
                )
            return b""
        parameters = {name[6:]: value for name, value in options.items() if name.startswith("param_")}
        stated = re.search(rb"FORMAT (\w+)\s*$", request)
        output = stated[1].decode() if stated else "TabSeparated"
        return self.engine.query(request.decode(), output, params=parameters).bytes()


if __name__ == "__main__":
    chdb._chdb.set_signal_handlers_enabled(False)
    keep_open = chdb.connect(sys.argv[1])
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
