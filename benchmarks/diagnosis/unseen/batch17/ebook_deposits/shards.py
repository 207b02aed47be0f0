import collections
import zlib
from concurrent.futures import ThreadPoolExecutor

import library


def split(titles, count, key):
    shards = [[] for _ in range(count)]
    for title in titles:
        shards[zlib.crc32(key(title).encode()) % count].append(title)
    return shards


def deposit(title):
    keywords = collections.Counter(title["text"].split()).most_common(20)
    return library.send(title["isbn"], {**title, "keywords": keywords})


def deposit_shard(titles):
    with ThreadPoolExecutor(3) as threads:
        return sum(threads.map(deposit, titles))
