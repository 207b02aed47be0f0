"""Book visits to replace the meters whose certificates are running out."""

import asyncio
import os

import aiohttp
import planning


async def book(http, engineer, visits):
    async with http.put(f"/visits/{engineer}", data=visits.to_json(orient="records")) as reply:
        await reply.read()


async def main():
    async with aiohttp.ClientSession(os.environ["API_URL"], raise_for_status=True) as http:
        visits = await planning.plan(http)
        await asyncio.gather(*(book(http, name, part) for name, part in visits.groupby("engineer")))
    print(len(visits), "visits", visits["units"].sum())


if __name__ == "__main__":
    asyncio.run(main())
