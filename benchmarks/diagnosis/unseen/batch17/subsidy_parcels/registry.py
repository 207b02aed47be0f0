import json
import os
import urllib.request

from memo import memoized
from tenacity import retry, stop_after_attempt


@memoized
@retry(stop=stop_after_attempt(3))
def holding(number):
    with urllib.request.urlopen(f"{os.environ['API_URL']}/holdings?ids={number}", timeout=10) as reply:
        return json.load(reply)["items"][0]
