"""Takes orders over HTTP. POST /orders stores one, once for each `id`; GET /orders lists them."""

import os
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PSQL = ["psql", "--host", os.environ["XDG_RUNTIME_DIR"], "--username", "postgres", "--no-psqlrc", "--quiet"]
CREATE = "CREATE TABLE IF NOT EXISTS orders (id text, product text REFERENCES products, UNIQUE (id))"
LIST = "SELECT coalesce(json_agg(orders), '[]') FROM orders"
INSERT = "INSERT INTO orders SELECT * FROM json_populate_record(NULL::orders, :'body') ON CONFLICT DO NOTHING"


def run_sql(statement: str, body: str = "") -> bytes:
    options = ["--no-align", "--tuples-only", "--set", "ON_ERROR_STOP=1", "--set", f"body={body}"]
    return subprocess.check_output([*PSQL, *options], input=statement.encode())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.reply(200, run_sql(LIST))

    def do_POST(self) -> None:
        order = self.rfile.read(int(self.headers["Content-Length"]))
        run_sql(INSERT, order.decode())
        self.reply(201, order)

    def reply(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)


run_sql(CREATE)
ThreadingHTTPServer(("127.0.0.1", int(os.environ["GATEBOT_PORT"])), Handler).serve_forever()
