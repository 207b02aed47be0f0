"""A small web server on loopback, for tests of outgoing HTTP."""

import contextlib
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BODY_DELAY_S = 0.2


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        page = self.path.partition("?")[0].rpartition("/")[2]
        self.send_response({"missing": 404, "moved": 302}.get(page, 200))
        self.send_header("Location", "/page")
        body = b"x" * (400_000 if page == "large" else 5)
        if page == "chunked":
            self.send_header("Transfer-Encoding", "chunked")
            body = b"5\r\nxxxxx\r\n0\r\n\r\n"
        else:
            self.send_header("Content-Length", str(len(body)))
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


@contextlib.contextmanager
def run_web(tls=None):
    """Yields the server's URL. `tls` is the paths of a certificate and its key."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
