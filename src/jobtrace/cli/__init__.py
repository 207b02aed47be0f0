"""The `jobtrace` command."""

import gc
import io
import os
import sys

from jobtrace.core import packages
from jobtrace.core.model import JobtraceError


def main() -> None:
    # A trace is millions of objects with no cycles. At its usual rate the collector keeps rescanning them.
    gc.set_threshold(200_000, 50, 100)
    # A job's names may hold characters that this locale lacks.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from jobtrace.cli.commands import cli

        cli(prog_name="jobtrace")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (JobtraceError, OSError, ModuleNotFoundError) as error:
        message = packages.lacking(error) if isinstance(error, ModuleNotFoundError) else str(error)
        sys.exit("jobtrace: " + "".join(char if char.isprintable() else " " for char in message))
