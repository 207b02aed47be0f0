"""trio, so that the sampler sees its tasks as it does asyncio's."""
