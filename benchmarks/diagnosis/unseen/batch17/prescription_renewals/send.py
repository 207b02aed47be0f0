import asyncio
import os
from pathlib import Path

import aiohttp
import surgery


async def main():
    patients = Path("due.txt").read_text().split()
    async with aiohttp.ClientSession(os.environ["API_URL"], raise_for_status=True) as http:
        statuses = await asyncio.gather(*(surgery.renew(http, patient) for patient in patients))
    print(statuses.count(200), "renewals requested")


if __name__ == "__main__":
    asyncio.run(main())
