"""Times the freeing of the job's objects, after its last exit handler, in a process that has no traced parent."""

import sys

from jobtrace.record.compat.real import monotonic_ns, os, time

_WORTH_NOTING_NS = 250_000_000


class _LastToGo:
    """The interpreter empties `sys` after every other module, this one too. So it holds all that it will need."""

    def __init__(self, path: str, process_id: str, epoch: int) -> None:
        self._path, self._process_id, self._epoch = path, process_id, epoch
        self._os, self._clocks, self._least = os, (monotonic_ns, time.thread_time_ns), _WORTH_NOTING_NS
        self._before = monotonic_ns(), time.thread_time_ns()

    def __del__(self) -> None:
        os, began, gone = self._os, self._before[0], self._clocks[0]()
        if gone - began < self._least:
            return
        cpu = self._clocks[1]() - self._before[1]
        try:
            fd = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            try:
                os.write(fd, f"{self._process_id} {began + self._epoch} {gone + self._epoch} {cpu}\n".encode())
            finally:
                os.close(fd)
        except:  # noqa: E722
            # The job's audit hooks may raise anything by now, and the names of the exceptions may have gone.
            return


def time_it(journal_path: str, process_id: str, epoch: int) -> None:
    vars(sys)["jobtrace_teardown"] = _LastToGo(journal_path.removesuffix(".jsonl") + ".dead", process_id, epoch)
