import functools
import hashlib


@functools.cache
def pseudonym(card):
    return hashlib.blake2s(card.encode(), digest_size=8).hexdigest()


def priced(taps, fares):
    for card, route, day in taps:
        yield pseudonym(card), route, day, fares[route]
