"""A small web server on loopback, for tests of outgoing HTTP."""

import contextlib
import itertools
import ssl
import subprocess
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from tests.support import needs

BODY_DELAY_S = 0.2


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        path, _, query = self.path.partition("?")
        page, asked = path.rpartition("/")[2], dict(parse_qsl(query))
        status = {"missing": 404, "moved": 302}.get(page, 200)
        # With ?fail=2&status=429, two requests fail before each that succeeds. With ?delay=1, each takes a second.
        if next(self.server.turns[self.path]) % (int(asked.get("fail", 0)) + 1) < int(asked.get("fail", 0)):
            status = int(asked.get("status", 503))
        time.sleep(float(asked.get("delay", 0)))
        self.send_response(status)
        self.send_header("Location", "/page")
        body = b"x" * (400_000 if page == "large" else 5)
        if page == "chunked":
            self.send_header("Transfer-Encoding", "chunked")
            body = b"5\r\nxxxxx\r\n0\r\n\r\n"
        else:
            self.send_header("Content-Length", str(len(body) + (page == "cut")))
            self.close_connection |= page == "cut"
        self.end_headers()
        if page in ("slow", "chunked"):
            time.sleep(BODY_DELAY_S)
        self.wfile.write(body)

    do_POST = do_GET

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


def certificate(folder):
    """The paths of a new certificate for loopback, and of its key."""
    paths = folder / "cert.pem", folder / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost", "-out", paths[0], "-keyout", paths[1]]
    subprocess.run([needs.program("openssl"), *request.split(), *options], check=True, capture_output=True)
    return paths


@contextlib.contextmanager
def run_web(tls=None, handler=Handler, handshake_s=0):
    """Yields the server's URL. `tls` is the paths of a certificate and its key."""
    with _Server(("127.0.0.1", 0), handler) as server:
        server.turns = defaultdict(itertools.count)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            context.sni_callback = lambda *_: time.sleep(handshake_s)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
