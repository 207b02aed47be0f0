import asyncio
import functools
from concurrent.futures import ThreadPoolExecutor


def awaitable(function):
    @functools.wraps(function)
    async def wrapper(*args):
        return await asyncio.to_thread(function, *args)

    return wrapper


def run(coroutine, threads=None):
    with asyncio.Runner() as runner:
        if threads:
            runner.get_loop().set_default_executor(ThreadPoolExecutor(threads))
        return runner.run(coroutine)
