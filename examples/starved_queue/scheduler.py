"""A scheduler that leaves tasks queued while API calls pile up, because both need its one storage lock.

Usage: jobtrace run -- python scheduler.py [--snapshot]
With --snapshot the API reads a copy, and holds the lock only to take it.
"""

import queue
import sys
import threading
import time

TASKS = 12
API_THREADS = 4


class Storage:
    def __init__(self):
        self.lock = threading.Lock()
        self.states = {}


def scan(states):
    """Stands for a query that reads every task from disk."""
    time.sleep(0.05)
    return sorted(states)


def serve_api(storage, stopping, use_snapshot):
    while not stopping.is_set():
        if use_snapshot:
            with storage.lock:
                snapshot = dict(storage.states)
            scan(snapshot)
        else:
            with storage.lock:
                scan(storage.states)
        # The client's next request is on its way.
        time.sleep(0.002)


def schedule(storage, pending):
    while not pending.empty():
        task = pending.get()
        with storage.lock:
            storage.states[task] = "ASSIGNED"
        # The agent acknowledges the launch.
        time.sleep(0.005)


def main():
    storage, pending, stopping = Storage(), queue.Queue(), threading.Event()
    for task in range(TASKS):
        pending.put(task)
    arguments = (storage, stopping, "--snapshot" in sys.argv)
    for number in range(API_THREADS):
        threading.Thread(target=serve_api, args=arguments, name=f"api-{number}", daemon=True).start()
    schedule(storage, pending)
    stopping.set()
    print(f"scheduled {len(storage.states)} tasks")


if __name__ == "__main__":
    main()
