"""Other versions of the `kubernetes` client than the one that the environment's other packages allow."""

import importlib.metadata
import sys

from tests.support.envs import python_with

# The oldest, the last of the old generator, and the first of the new.
VERSIONS = (26, 36, 37)


def python_with_client(version):
    if importlib.metadata.version("kubernetes").startswith(f"{version}."):
        return sys.executable
    return python_with(f"kubernetes-{version}", f"kubernetes=={version}.*")
