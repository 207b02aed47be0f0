"""Whether a process fitted its memory limit only because the kernel kept dropping pages that it needed again."""

from jobtrace.core import names
from jobtrace.core.model import Span

# Any job that streams a large file meets its limit. It suffers only if this share of what it read came back again.
_REFAULTED_SHARE = 0.25
_LEAST_REFAULTED = 16 << 20


def is_short_of_memory(process: Span) -> bool:
    least = max(_LEAST_REFAULTED, _REFAULTED_SHARE * process.number(names.DISK_READ_BYTES))
    return process.number(names.MEMORY_LIMIT_HITS) > 0 and process.number(names.REFAULTED_BYTES) >= least
