"""Other versions of the `kubernetes` client than the one that the environment's other packages allow."""

import importlib.metadata
import sys

from tests.support.envs import python_with

# The oldest, the last of the old generator, and the first of the new.
VERSIONS = (26, 36, 37)
# That one's environment has both asyncio clients.
WITH_ASYNCIO = 37


def python_with_client(version):
    if importlib.metadata.version("kubernetes").startswith(f"{version}."):
        return sys.executable
    others = ["kubernetes_asyncio"] if version == WITH_ASYNCIO else []
    return python_with(f"kubernetes-{version}", f"kubernetes=={version}.*", *others)
