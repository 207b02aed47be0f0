"""How much of a journal has been sent: the `.sent` file beside it."""

import contextlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass
class Progress:
    """A span's position is where its record ends in the journal. Losing this file only repeats spans."""

    # The position of the last span that a collector has answered for.
    answered: int = 0
    # Ranges of positions that were refused, each open at its start.
    refused: list[tuple[int, int]] = field(default_factory=list)
    # Whether the run.started marker has gone, and whether everything has.
    marked: bool = False
    complete: bool = False

    @classmethod
    def load(cls, journal: Path) -> "Progress":
        try:
            saved = json.loads(journal.with_suffix(".sent").read_bytes())
            refused = [(int(start), int(end)) for start, end in saved["refused"]]
            return cls(int(saved["answered"]), refused, bool(saved["marked"]), bool(saved["complete"]))
        except (OSError, ValueError, TypeError, KeyError, OverflowError):
            return cls()

    def save(self, journal: Path) -> None:
        temporary = journal.with_suffix(f".{os.urandom(4).hex()}.sent")
        try:
            with open(temporary, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                json.dump(asdict(self), file)
            temporary.replace(journal.with_suffix(".sent"))
        except OSError:
            with contextlib.suppress(OSError):
                temporary.unlink()

    def was_refused(self, position: int) -> bool:
        return any(start < position <= end for start, end in self.refused)

    def note(self, start: int, end: int, refused: bool) -> None:
        """Record the answer for the positions after `start`, up to `end`."""
        self.answered = max(self.answered, end)
        before = [(low, min(high, start)) for low, high in self.refused if low < start]
        after = [(max(low, end), high) for low, high in self.refused if high > end]
        if refused:
            before.append((before.pop()[0] if before and before[-1][1] == start else start, end))
        self.refused = before + after
