import functools


class Register:
    def __init__(self, http, url, remember=32):
        self.http = http
        self.url = url
        self.lookup = functools.lru_cache(remember)(self._fetch)

    def _fetch(self, species):
        reply = self.http.get(f"{self.url}/species", params={"ids": species}, timeout=10)
        reply.raise_for_status()
        return reply.json()["items"][0]
