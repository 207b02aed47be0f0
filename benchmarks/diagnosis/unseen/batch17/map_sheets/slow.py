"""Shade the relief of each map sheet and publish it."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import aiohttp
import portal
import relief


async def produce(http, pool, number):
    sheet = await portal.sheet(http, number)
    image = await asyncio.get_running_loop().run_in_executor(pool, relief.shade, sheet["id"])
    await portal.publish(http, sheet["name"], image)
    return len(image)


async def main():
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        async with aiohttp.ClientSession(os.environ["API_URL"], raise_for_status=True) as http:
            sizes = await asyncio.gather(*(produce(http, pool, number) for number in range(16)))
    print(len(sizes), "sheets", sum(sizes), "bytes")


if __name__ == "__main__":
    asyncio.run(main())
