"""Paired CPU-time measurements: the variants take turns, so that the machine's mood affects them alike."""

import ctypes
import os
import statistics
import subprocess
from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    output: str


def leave_the_network():
    """As root, give this process and its children a loopback of their own, and nothing else to reach."""
    new_network_namespace = 0x40000000
    if os.geteuid() == 0 and ctypes.CDLL(None).unshare(new_network_namespace) == 0:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def run_once(argv, environ):
    with subprocess.Popen(argv, env=environ, stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"{argv} failed with exit code {child.returncode}")
    return Usage(usage.ru_utime + usage.ru_stime, output)


def take_turns(variants, rounds):
    """Call each of `variants` once per round, after one round to warm up. Returns their results by name."""
    results = {name: [] for name in variants}
    for _ in range(rounds + 1):
        for name, measure in variants.items():
            results[name].append(measure())
    return {name: values[1:] for name, values in results.items()}


def median_ratio(values, baseline):
    return statistics.median(value / base for value, base in zip(values, baseline, strict=True))
