import atexit
import multiprocessing
import os
import subprocess
import sys
import time

from common import crunch, main, planted


def convert():
    import asyncio  # noqa: F401
    import email.mime.text  # noqa: F401
    import unittest  # noqa: F401

    crunch(0.3)


def script_per_file():
    for _ in range(20):
        if planted("process_startup"):
            subprocess.run([sys.executable, __file__, "convert"], check=True)
        else:
            convert()


def fresh_worker_per_step():
    for _ in range(20):
        if planted("process_startup"):
            worker = multiprocessing.get_context("spawn").Process(target=convert)
            worker.start()
            worker.join()
        else:
            convert()


def unused_libraries():
    if planted("slow_imports"):
        import dagster  # noqa: F401
        import kubernetes  # noqa: F401
    crunch(3)


def settings_fetched_on_import():
    import remote_settings  # noqa: F401

    crunch(5)


def flush_at_exit():
    def drain():
        time.sleep(2)

    if planted("slow_exit"):
        atexit.register(drain)
    crunch(5)


def build_graph():
    import gc

    gc.disable()
    global nodes
    nodes = [[] for _ in range(9_000_000)]
    for node in nodes:
        node.append(node)
    if not planted("slow_exit"):
        os._exit(0)


def large_heap_in_child():
    subprocess.run([sys.executable, __file__, "build_graph"], check=True)


def checksum_tool():
    crunch(4)
    with open("/dev/urandom", "rb") as source:
        size = "600M" if planted("slow_child") else "1K"
        subprocess.run(["head", "-c", size], stdin=source, stdout=subprocess.DEVNULL, check=True)


def shell_script_that_waits():
    for _ in range(4):
        crunch(1)
        os.system("sleep 0.5; true" if planted("slow_child") else "true")


if __name__ == "__main__":
    main(globals())
