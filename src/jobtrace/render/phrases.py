"""How figures and categories are put into words, in the terminal and in the report alike."""

from datetime import datetime, timezone

from jobtrace.core import names
from jobtrace.core.formatting import duration as duration

# What each ledger category means, to someone who has not read the manual.
MEANINGS = {
    names.QUEUE: "waiting in a queue",
    names.CONTROLLER: "waiting for a controller",
    names.SCHEDULING: "waiting for a machine",
    names.IMAGE_PULL: "pulling images",
    names.STARTUP: "starting processes",
    names.IMPORTS: "importing modules",
    names.EXIT: "shutting processes down",
    names.ORCHESTRATOR: "the orchestrator's own work",
    names.DB_CONNECT: "connecting to a database",
    names.DB: "database calls",
    names.K8S_API: "Kubernetes API calls",
    names.NETWORK: "network calls",
    names.COMPUTE: "running on a CPU",
    names.CPU_WAIT: "ready to run, but given no CPU",
    names.BLOCKED: "waiting at a known place",
    names.UNEXPLAINED: "not measured",
}

# A plain title for each general cause. An integration's own causes go by their codes' words.
_TITLES = {
    "batch_queue": "Waiting in a scheduler's queue",
    "blocked_call": "Waiting in a call",
    "blocked_output": "Waiting for output to be read",
    "controller_lag": "Waiting for the cluster's controller",
    "cpu_contention": "Waiting for a free CPU",
    "cpu_throttled": "Held back by the CPU limit",
    "db_connection_churn": "Connecting to the database again and again",
    "db_round_trips": "Many small database calls",
    "db_slow_query": "A slow query",
    "event_loop_blocked": "A call that holds up the event loop",
    "gc_pauses": "Collecting garbage",
    "gil_contention": "Threads taking turns at the GIL",
    "gpu_bound": "Waiting for a busy GPU",
    "gpu_idle": "GPUs held but idle",
    "hot_code": "The job's own computing",
    "image_pull": "Pulling an image",
    "input_starved": "Waiting for the next batch of data",
    "k8s_api_slow": "Waiting for the cluster's API",
    "lock_wait": "Waiting for a lock",
    "memory_pressure": "Too little memory",
    "oom_killed": "Killed for lack of memory",
    "oversubscription": "More threads or workers than CPUs",
    "pool_queue": "Queuing at a full pool",
    "process_startup": "Starting processes again and again",
    "provisioning": "Waiting for a machine",
    "remote_round_trips": "Many network calls",
    "retries": "Failed calls and their retries",
    "serial_tasks": "Tasks run one at a time",
    "serialization": "Sending data between processes",
    "slow_child": "A slow command",
    "slow_disk": "Waiting for the disk",
    "slow_exit": "A slow exit",
    "slow_filesystem": "Waiting for a shared filesystem",
    "slow_imports": "Slow imports",
    "straggler": "One task holding up the rest",
    "task_overhead": "Tasks too small for their launcher",
    "upstream_wait": "Waiting for earlier tasks",
}


def title(cause: str) -> str:
    return _TITLES.get(cause) or cause.replace("_", " ").capitalize()


def difference(seconds: float) -> str:
    return "0 s" if abs(seconds) < 0.00005 else ("+" if seconds > 0 else "") + duration(seconds)


def moment(nanoseconds: int) -> str:
    """In UTC, which reads the same wherever a page or a log is opened."""
    return f"{datetime.fromtimestamp(nanoseconds // 10**9, timezone.utc):%Y-%m-%d %H:%M:%S} UTC"


def percent(part: float, whole: float) -> str:
    share = 100 * part / whole if whole > 0 else 0
    return "<1%" if 0 < share < 0.5 else f"{share:.0f}%"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def verdict(a_s: float, b_s: float) -> str:
    """How run B's wall time compares with run A's."""
    if abs(b_s - a_s) < 0.0005:
        return "B took as long as A"
    slower = b_s > a_s
    sentence = f"B took {duration(abs(b_s - a_s))} {'longer' if slower else 'less'} than A"
    if a_s <= 0:
        return sentence
    if b_s >= 2 * a_s:
        return f"{sentence} ({b_s / a_s:.1f} times as long)"
    return f"{sentence} ({round(100 * (b_s / a_s - 1)):+d}%)"


def printable(text: str) -> str:
    """One line in which control characters, escape sequences and direction overrides show as text."""
    if text.isprintable():
        return text
    return "".join(map(_visible, text))


def _visible(char: str) -> str:
    # Persian, Indic scripts and emoji are written with the two zero-width joiners.
    if char.isprintable() or char in "\u200c\u200d":
        return char
    return " " if char.isspace() else ascii(char)[1:-1]
