"""Mount and pid namespaces of a test's own, as a container has."""

import subprocess

from tests.support import needs


def in_namespaces(*flags):
    """The words to put before a command, given unshare's flags."""
    needs.root("to make namespaces")
    command = [needs.program("unshare"), "--fork", *flags]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        needs.missing("can't make namespaces here")
    return command
