"""gevent, so that the sampler sees its greenlets as it does asyncio's tasks."""
