"""Snakemake runs code that it makes from a Snakefile or a script. This gives spans the user's own files and lines."""

import os
import re
from bisect import bisect_right

from jobtrace.core import formatting as fmt
from jobtrace.core.model import Span
from jobtrace.integrations.snakemake_ import names

_HOT_FILES, _HOT_CALLERS = names.HOT + "files", names.HOT + "callers"
_HOT_LINES = names.HOT + "lines", names.HOT + "earlier_lines"
_PLACE = re.compile(r"([^\s():]+):(\d{1,9})\b")


class _Source:
    def __init__(self, note: Span) -> None:
        self.made, self.file = note.text(names.MADE_FILE), note.text(names.SOURCE_FILE)
        numbers = [int(text) for text in fmt.texts(note, names.LINES) if text.isdecimal()]
        self.steps = list(zip(numbers[::2], numbers[1::2], strict=False))

    def line(self, number: object) -> object:
        if not isinstance(number, int) or not number:
            return number
        made, given = self.steps[max(0, bisect_right(self.steps, number, key=lambda step: step[0]) - 1)]
        return max(1, given + number - made)


class _Sources:
    def __init__(self, notes: list[Span]) -> None:
        self._by_path = {source.made: source for source in map(_Source, notes) if source.steps}
        self._by_name = {os.path.basename(path): source for path, source in self._by_path.items()}

    def restore(self, span: Span) -> None:
        attributes = span.attributes
        if span.role in (names.PROCESS, names.SPAWN) and span.name in self._by_name:
            span.name = os.path.basename(self._by_name[span.name].file)
        if (span.role == names.SAMPLE or names.CODE_CALLERS in attributes) and not span.flag(names.IS_RESTORED):
            attributes[names.IS_RESTORED] = True
            if span.role == names.SAMPLE:
                span.name = self._label(span.name)
            if (source := self._by_path.get(span.text(names.CODE_FILE))) is not None:
                attributes[names.CODE_FILE] = source.file
                attributes[names.CODE_LINE] = source.line(int(span.number(names.CODE_LINE)))
            for key in attributes.keys() & {names.CODE_CALLERS, names.STALL_OTHERS, _HOT_CALLERS}:
                attributes[key] = list(map(self._label, fmt.texts(span, key)))
            self._restore_hot_lines(span)

    def _restore_hot_lines(self, span: Span) -> None:
        files = fmt.texts(span, _HOT_FILES)
        sources = list(map(self._by_path.get, files))
        if any(sources):
            span.attributes[_HOT_FILES] = [s.file if s else file for s, file in zip(sources, files, strict=True)]
            for key in _HOT_LINES:
                if isinstance(lines := span.attributes.get(key), list | tuple):
                    span.attributes[key] = [s.line(n) if s else n for s, n in zip(sources, lines, strict=False)]

    def _label(self, text: str) -> str:
        def restored(place: re.Match[str]) -> str:
            source = self._by_name.get(place[1])
            return f"{os.path.basename(source.file)}:{source.line(int(place[2]))}" if source else place[0]

        return _PLACE.sub(restored, text)


def restore(spans: list[Span]) -> None:
    if notes := [span for span in spans if names.MADE_FILE in span.attributes]:
        sources = _Sources(notes)
        for span in spans:
            sources.restore(span)
