import functools
import hashlib
import json
import os
from pathlib import Path

ROOT = Path(os.environ.get("CACHE_DIR", "shared/cache"))


def persistent(function):
    @functools.wraps(function)
    def wrapper(text):
        key = hashlib.sha256(text.encode()).hexdigest()
        entry = ROOT / function.__name__ / key[:2] / key
        if entry.exists():
            return json.loads(entry.read_text())
        value = function(text)
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.write_text(json.dumps(value))
        return value

    return wrapper
