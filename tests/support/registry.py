"""A slow image registry on loopback, serving one image by the OCI distribution protocol."""

import contextlib
import http.server
import json
import threading
import time

from tests.support.images import digest

_MANIFEST = "application/vnd.oci.image.manifest.v1+json"


@contextlib.contextmanager
def slow_registry(image, seconds):
    """Gives the port. The image is there as `slow`, under any tag, and takes `seconds` to pull."""

    def describe(blob, kind):
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest(blob), "size": len(blob)}

    parts = {"config": describe(image.config, "config.v1+json"), "layers": [describe(image.layer, "layer.v1.tar")]}
    manifest = json.dumps({"schemaVersion": 2, "mediaType": _MANIFEST, **parts}).encode()
    blobs = {digest(blob): blob for blob in (image.config, image.layer)}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            if not self.path.startswith("/v2/slow/"):
                return self.send_error(404)
            body = blobs.get(self.path.rpartition("/")[2], manifest)
            if body is image.config:
                time.sleep(seconds)
            self.send_response(200)
            self.send_header("Content-Type", _MANIFEST)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Docker-Content-Digest", digest(body))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD() or b"")

        def log_message(self, *args):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
