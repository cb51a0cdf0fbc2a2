"""A store of notes. POST /notes adds one, once for each `key`; GET /notes lists them."""

import json
import os
import sqlite3
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

COMMIT_EVERY = 1  # writes. With more it is faster, and acknowledges notes that it has yet to write

database = sqlite3.connect(Path(os.environ["GATEBOT_REPLICA"], "notes.db"))
database.execute("CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, text TEXT)")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.reply(200, [{"key": key, "text": text} for key, text in database.execute("SELECT * FROM notes")])

    def do_POST(self) -> None:
        note = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        database.execute("INSERT OR IGNORE INTO notes VALUES (:key, :text)", note)
        if database.total_changes % COMMIT_EVERY == 0:
            database.commit()
        self.reply(201, note)

    def reply(self, status: int, body: object) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


HTTPServer(("127.0.0.1", int(os.environ["GATEBOT_PORT"])), Handler).serve_forever()
