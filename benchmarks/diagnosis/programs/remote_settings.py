import time

from common import planted

if planted("slow_imports"):
    time.sleep(2)
