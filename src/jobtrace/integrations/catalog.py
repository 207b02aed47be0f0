"""The libraries that jobtrace attaches to, and the oldest version of each that it is tested with."""

from typing import NamedTuple


class Library(NamedTuple):
    distribution: str
    oldest: str
    # Importing these runs every hook of the integration, so that `jobtrace doctor` can name the missing ones.
    modules: tuple[str, ...]


LIBRARIES = (
    Library("psycopg2", "2.9.1", ("psycopg2",)),
    Library("psycopg", "3.1", ("psycopg",)),
    Library("httpx", "0.27", ("httpx",)),
    Library("urllib3", "1.26", ("urllib3",)),
    Library("opentelemetry-api", "1.27", ("opentelemetry.trace",)),
    Library("joblib", "1.4", ("joblib",)),
    Library("kubernetes", "26", ("kubernetes",)),
    Library("kubernetes-asyncio", "30", ("kubernetes_asyncio",)),
    Library(
        "dagster",
        "1.12",
        (
            "dagster._cli",
            "dagster._grpc.server",
            "dagster._core.executor.step_delegating",
            "dagster._core.instance.factory",
            "dagster._core.instance.runs.run_domain",
            "dagster._core.launcher.default_run_launcher",
            "dagster._core.storage.sql",
        ),
    ),
    Library("dagster-k8s", "0.29", ("dagster_k8s",)),
    Library("kedro", "1.0", ("kedro.framework.session",)),
    Library("kfp", "2.8", ("kfp.dsl.executor", "kfp.local.task_dispatcher")),
    Library("google-cloud-aiplatform", "1.59", ("google.cloud.aiplatform",)),
    Library("google-cloud-bigquery", "3.14", ("google.cloud.bigquery",)),
    Library("submitit", "1.5", ("submitit",)),
)
