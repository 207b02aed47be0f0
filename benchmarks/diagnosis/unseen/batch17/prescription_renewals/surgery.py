from audit import audited
from tenacity import retry, stop_after_attempt


@retry(stop=stop_after_attempt(3))
async def details(http, patient):
    async with http.get("/patients", params={"ids": patient}) as reply:
        return (await reply.json())["items"][0]


@retry(stop=stop_after_attempt(3))
@audited
async def renew(http, patient):
    async with http.post("/renewals", json=await details(http, patient)) as reply:
        return reply.status
