"""Compares a job with itself, untraced."""


def same(jobs, source, *wrapper, **env):
    """Run `source` without tracing and with it, check that nothing differs, and return the output."""
    argv = [*wrapper, jobs.python, jobs.write("job.py", source)]
    off, on = (jobs.command(*argv, code=None, JOBTRACE=switch, **env) for switch in (None, 1))
    assert (on.returncode, on.stdout, on.stderr) == (off.returncode, off.stdout, off.stderr)
    return on.stdout + on.stderr
