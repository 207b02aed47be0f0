import gzip
import json
import os
import urllib.request

from tenacity import retry, stop_after_attempt


@retry(stop=stop_after_attempt(3))
def send(isbn, record):
    body = gzip.compress(json.dumps(record).encode())
    with urllib.request.urlopen(f"{os.environ['API_URL']}/deposits/{isbn}", body, timeout=20) as reply:
        return reply.status == 200
