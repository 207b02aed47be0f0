"""A read-only FUSE view of a folder that answers like a busy file server: late, and a few requests at a time.

Usage: python slow_filesystem.py FOLDER MOUNT_POINT MILLISECONDS
"""

import os
import sys
import threading
import time

import fuse

SERVER_THREADS = 4


class SlowView(fuse.Operations):
    use_ns = True

    def __init__(self, folder, delay_s):
        self.folder = folder
        self.delay_s = delay_s
        self.server = threading.Semaphore(SERVER_THREADS)

    def round_trip(self):
        with self.server:
            time.sleep(self.delay_s)

    def getattr(self, path, fh=None):
        self.round_trip()
        stat = os.lstat(self.folder + path)
        times = {f"st_{kind}time": getattr(stat, f"st_{kind}time_ns") for kind in "acm"}
        return {**times, "st_mode": stat.st_mode, "st_nlink": stat.st_nlink, "st_size": stat.st_size}

    def readdir(self, path, fh):
        self.round_trip()
        return [".", "..", *os.listdir(self.folder + path)]

    def open(self, path, flags):
        self.round_trip()
        return os.open(self.folder + path, os.O_RDONLY)

    def read(self, path, size, offset, fh):
        self.round_trip()
        return os.pread(fh, size, offset)

    def release(self, path, fh):
        os.close(fh)


if __name__ == "__main__":
    folder, mount_point, milliseconds = sys.argv[1:]
    view = SlowView(os.path.abspath(folder), float(milliseconds) / 1000)
    # Nothing is cached, as on a node that has just started.
    fuse.FUSE(view, mount_point, foreground=True, ro=True, attr_timeout=0, entry_timeout=0, subtype="slow")
