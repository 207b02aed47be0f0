import os

import urllib3

http = urllib3.PoolManager(maxsize=50, retries=3)


def last_seen(bag):
    return http.request("GET", f"{os.environ['API_URL']}/bags?ids={bag}").json()["items"][0]["name"]
