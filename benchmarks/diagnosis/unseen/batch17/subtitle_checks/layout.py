import functools
import textwrap

from diskcache import persistent


@functools.cache
@persistent
def broken(text):
    return textwrap.wrap(text, 37)


def laid_out(cues):
    for start, end, text in cues:
        yield start, end, broken(text)
