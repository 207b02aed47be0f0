import multiprocessing
import os
import subprocess
import sys
import threading

from common import crunch, main, planted


def one_loop():
    crunch(12)


def worker_pool():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(crunch, [1.5] * 10, chunksize=1)


def compress():
    # Enough that a fast machine still loses well over the half second that a finding needs.
    text = b"%x " * 700_000 % tuple(range(700_000)) * 6
    subprocess.run(["gzip", "-9"], input=text, stdout=subprocess.DEVNULL, check=True)


def two_workers():
    if planted("cpu_contention"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    workers = [multiprocessing.get_context("fork").Process(target=crunch, args=(25,)) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def background_indexer():
    done = threading.Event()

    def index():
        while not done.is_set():
            crunch(0.05)

    indexers = [threading.Thread(target=index) for _ in range(2 if planted("gil_contention") else 0)]
    for thread in indexers:
        thread.start()
    crunch(15)
    done.set()
    for thread in indexers:
        thread.join()


def small_reads_beside_a_busy_thread():
    def aggregate():
        while True:
            crunch(0.05)

    if planted("gil_contention"):
        threading.Thread(target=aggregate, daemon=True).start()
    with open("/dev/urandom", "rb", buffering=0) as source:
        for _ in range(500):
            source.read(16384)


def load(mebibytes):
    """The same data whatever the size of a batch."""
    crunch(20)
    return sum(len(b"x" * (int(mebibytes) << 20)) for _ in range(200 // int(mebibytes)))


def retry_with_smaller_batches():
    for mebibytes in (200, 40):
        if subprocess.run([sys.executable, __file__, "load", str(mebibytes)]).returncode == 0:
            return


def restart_dead_worker():
    for mebibytes in (200, 150, 40):
        worker = multiprocessing.get_context("fork").Process(target=load, args=(mebibytes,))
        worker.start()
        worker.join()
        if worker.exitcode == 0:
            return


if __name__ == "__main__":
    main(globals())
