"""Loopback stand-ins for Vertex AI and BigQuery. The real clients talk to them without credentials."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@contextlib.contextmanager
def serve(service):
    """`service.answer(method, path, query, body)` returns a JSON value, or None for 404. Sets `url` and `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            service.requests.append((self.command, url.path, self.headers.get("Authorization")))
            reply = service.answer(self.command, url.path, dict(parse_qsl(url.query)), body)
            data = json.dumps({"error": {"code": 404, "message": "not found"}} if reply is None else reply).encode()
            self.send_response(404 if reply is None else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        service.url, service.requests = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield service
        finally:
            server.shutdown()
