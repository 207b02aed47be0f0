from tenacity import retry, stop_after_attempt, wait_exponential

patient = retry(stop=stop_after_attempt(4), wait=wait_exponential(0.2))


@patient
async def sheet(http, number):
    async with http.get("/sheets", params={"ids": number}) as reply:
        return (await reply.json())["items"][0]


@patient
async def publish(http, name, image):
    async with http.put(f"/published/{name}", data=image) as reply:
        await reply.read()
