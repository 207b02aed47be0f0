import asyncio

import pandas as pd
import repository


async def engineers(http):
    async with http.get("/engineers") as reply:
        return {item["id"]: item["name"] for item in (await reply.json())["items"]}


async def plan(http):
    names, sizes, reads = await asyncio.gather(
        engineers(http), asyncio.to_thread(repository.district_sizes), asyncio.to_thread(repository.last_reads)
    )
    visits = pd.DataFrame(reads, columns=["serial", "district", "units"])
    return visits.assign(engineer=visits["district"].map(names), district_size=visits["district"].map(sizes))
