import os

import requests
from waiting import until_done


class Bureau:
    def __init__(self):
        self.http = requests.Session()

    def call(self, method, path, **options):
        reply = self.http.request(method, os.environ["API_URL"] + path, timeout=30, **options)
        reply.raise_for_status()
        return reply.json()

    def rates(self):
        return {grade["id"]: 14 + grade["value"] / 10 for grade in self.call("GET", "/grades")["items"]}

    @until_done
    def checked(self, run):
        return self.call("GET", f"/checks/{run}")

    def submit(self, run, table):
        self.call("PUT", f"/runs/{run}", data=table)
        self.checked(run)
        self.call("POST", f"/runs/{run}/release")
