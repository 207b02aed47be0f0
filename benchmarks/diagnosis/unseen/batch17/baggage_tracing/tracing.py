import asyncio

import airline
from bridge import awaitable


class Tracer:
    def __init__(self, at_once):
        self.slots = asyncio.Semaphore(at_once)
        self.locate = awaitable(airline.last_seen)

    async def trace(self, bag):
        async with self.slots:
            return bag, await self.locate(bag)

    async def trace_all(self, bags):
        return dict(await asyncio.gather(*map(self.trace, bags)))
