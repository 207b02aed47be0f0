import concurrent.futures
import fcntl
import multiprocessing
import os
import queue
import socket
import subprocess
import tempfile
import threading
import time

from common import crunch, main, planted


def download(seconds):
    time.sleep(seconds)


def downloads_in_threads():
    crunch(3)
    with concurrent.futures.ThreadPoolExecutor(2 if planted("pool_queue") else 32) as pool:
        list(pool.map(download, [0.15] * 32))


def uploads_in_processes():
    crunch(3)
    with multiprocessing.get_context("fork").Pool(1 if planted("pool_queue") else 8) as pool:
        pool.map(download, [0.3] * 8, chunksize=1)


def consumer_behind_api_threads():
    storage, done = threading.Lock(), threading.Event()

    def serve():
        while not done.is_set():
            with storage if planted("lock_wait") else threading.Lock():
                time.sleep(0.04)
            time.sleep(0.002)

    def consume():
        for _ in range(30):
            with storage:
                pass
            crunch(0.15)

    servers = [threading.Thread(target=serve) for _ in range(3)]
    consumer = threading.Thread(target=consume)
    for thread in (*servers, consumer):
        thread.start()
    consumer.join()
    done.set()
    for thread in servers:
        thread.join()


def cache_refresh_holds_lock():
    cache, holding = threading.RLock(), threading.Event()

    def refresh():
        with cache:
            holding.set()
            time.sleep(2.5 if planted("lock_wait") else 0)

    threading.Thread(target=refresh, daemon=True).start()
    holding.wait()
    cache.acquire()
    crunch(4)
    if planted("blocked_call"):
        time.sleep(1)


def file_lock():
    with tempfile.NamedTemporaryFile() as file:
        command = ["flock", file.name, "sh", "-c", f"echo; sleep {2 if planted('lock_wait') else 0}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            fcntl.flock(file, fcntl.LOCK_EX)
        crunch(4)


def rate_limited_loop():
    for _ in range(100):
        crunch(0.08)
        if planted("blocked_call"):
            time.sleep(0.02)


def chatty_socket():
    request = b"*1\r\n$4\r\nPING\r\n"
    with socket.create_connection(("127.0.0.1", int(os.environ["ECHO_PORT"]))) as server:
        for _ in range(40):
            server.sendall(request)
            server.recv(100)
            crunch(0.1)


def producer_and_consumer():
    items = queue.Queue()

    def produce():
        for _ in range(10):
            subprocess.run(["sleep", "0.25" if planted("slow_child") else "0"])
            items.put(1)
        items.put(None)

    def consume():
        for _ in iter(items.get, None):
            crunch(0.05)

    threads = [threading.Thread(target=produce), threading.Thread(target=consume)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    crunch(3)


if __name__ == "__main__":
    main(globals())
