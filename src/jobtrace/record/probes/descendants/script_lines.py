"""Finds the line that bash has reached in its script. Of the script, only its name and line numbers are kept."""

from jobtrace.record import system
from jobtrace.record.compat.real import os, read_part
from jobtrace.record.probes.descendants.processes import Process

_SCRIPTS_DESCRIPTOR = 255
_LONGEST_SCRIPT = 1 << 20


def place_of(shell: Process) -> str:
    """Such as "job.sh:12", or nothing.

    Before it starts a program, bash winds its script back to the end of the command that it has parsed. So this is the
    last line of a whole loop, and for a function the line that called it.
    """
    if not os.path.basename(shell.link("exe")).startswith("bash"):
        return ""
    fields = system.read(f"/proc/{shell.pid}/fdinfo/{_SCRIPTS_DESCRIPTOR}").split()
    path = f"/proc/{shell.pid}/fd/{_SCRIPTS_DESCRIPTOR}"
    # An interactive shell has its terminal there.
    if len(fields) < 2 or not 0 < int(fields[1]) <= _LONGEST_SCRIPT or not os.path.isfile(path):
        return ""
    try:
        line = read_part(path, int(fields[1])).removesuffix(b"\n").count(b"\n") + 1
    except OSError:
        return ""
    return f"{os.path.basename(shell.link(f'fd/{_SCRIPTS_DESCRIPTOR}'))}:{line}"
