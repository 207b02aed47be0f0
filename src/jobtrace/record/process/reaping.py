"""Keeps shippers out of PID 1's waits. Every orphan becomes its child, a detached shipper too."""

import errno

from jobtrace.record import system
from jobtrace.record.compat.real import os
from jobtrace.record.journal import detaching, outbox


def next_child(options: int) -> int:
    """The pid to wait for in place of any child, or -1 if that makes no difference. `options` are waitid's.

    Blocks as the wait would, and raises as it would if the job has no child of its own.
    """
    while True:
        children = _children()
        shippers = [pid for pid, is_shipper in children.items() if is_shipper]
        if shippers and len(shippers) == len(children):
            raise ChildProcessError(errno.ECHILD, os.strerror(errno.ECHILD))
        ready = os.waitid(os.P_ALL, 0, options | os.WNOWAIT)
        if ready is None:
            return min(children.keys() - shippers) if shippers else -1
        pid: int = ready.si_pid
        if not (children[pid] if pid in children else _children().get(pid)):
            return pid
        os.waitid(os.P_PID, pid, options & ~os.WNOWAIT)
        detaching.helper_pids.discard(pid)


def _children() -> dict[int, bool]:
    """Whether each is a shipper."""
    try:
        me = os.readlink("/proc/self")
        lists = [f"/proc/self/task/{thread}/children" for thread in os.listdir("/proc/self/task")]
        if os.path.exists(lists[0]):
            listed = [pid for path in lists for pid in system.read(path).split()]
        else:
            listed = [pid for pid in os.listdir("/proc") if pid.isdigit() and system.stat_fields(pid)[1:2] == [me]]
    except OSError:
        return {}
    children = {}
    for number in listed:
        status = dict(line.partition(":\t")[::2] for line in system.read(f"/proc/{number}/status").splitlines())
        # /proc may be that of an outer pid namespace, which numbers processes in its own way.
        pid = int(status.get("NSpid", number).split()[-1]) if me != "1" else int(number)
        children[pid] = (
            pid in detaching.helper_pids
            or status.get("Name") == outbox.PROCESS_NAME
            or "from jobtrace." in system.read(f"/proc/{number}/cmdline").partition(detaching.PRELUDE)[2]
        )
    return children
