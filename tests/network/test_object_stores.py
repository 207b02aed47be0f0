"""boto3 and s3fs against moto's server, and Google's client and gcsfs against a stand-in."""

import pytest

from jobtrace.analysis.explain import explain
from jobtrace.core import names, network_names
from tests.support import conformance, needs
from tests.support.jobs import Jobs
from tests.support.object_stores import AWS, GOOGLE, clients_python
from tests.support.remote import (
    RUN_CASES,
    SECRET,
    assert_named,
    calls_in,
    findings_of,
    remedies,
    summed,
    traces_by_name,
)

# Each defines put(key, content), get(key) and keys(prefix), for the bucket `lake`.
CLIENTS = {
    "boto3": """
import boto3, botocore.config
config = botocore.config.Config(retries={"mode": "legacy"})
client = boto3.client("s3", endpoint_url=url, aws_session_token=secret, config=config)
client.create_bucket(Bucket="lake")
put = lambda key, content: client.put_object(Bucket="lake", Key=key, Body=content, Metadata={"password": secret})
get = lambda key: client.get_object(Bucket="lake", Key=key)["Body"].read()
keys = lambda prefix: [each["Key"] for each in client.list_objects_v2(Bucket="lake", Prefix=prefix)["Contents"]]
""",
    "s3fs": """
import s3fs
fs = s3fs.S3FileSystem(endpoint_url=url, token=secret, max_concurrency=1)
fs.call_s3("create_bucket", Bucket="lake")
put = lambda key, content: fs.pipe_file(f"lake/{key}", content)
get = lambda key: fs.cat_file(f"lake/{key}")
keys = lambda prefix: fs.ls(f"lake/{prefix}")
""",
    "google": """
from google.cloud import storage
from google.oauth2.credentials import Credentials
bucket = storage.Client("test", Credentials(secret), client_options={"api_endpoint": url}).bucket("lake")
retry = storage.retry.DEFAULT_RETRY.with_delay(initial=0.3, multiplier=1)
put = lambda key, content: bucket.blob(key).upload_from_string(content, checksum=None)
get = lambda key: bucket.blob(key).download_as_bytes(checksum=None, retry=retry)
keys = lambda prefix: [blob.name for blob in bucket.list_blobs(prefix=prefix)]
""",
    "gcsfs": """
import gcsfs
fs = gcsfs.GCSFileSystem("test", token="anon", endpoint_url=url)
put = lambda key, content: fs.pipe_file(f"lake/{key}", content)
get = lambda key: fs.cat_file(f"lake/{key}", concurrency=1)
keys = lambda prefix: fs.ls(f"lake/{prefix}")
""",
}
MODULES = {"boto3": "boto3", "s3fs": "aiobotocore.endpoint", "google": "google.cloud.storage", "gcsfs": "gcsfs"}
# A back-off is drawn at random. Fixed, it can be compared with what was found.
START = f"""
import os, random
url, secret = os.environ["STORE"], "{SECRET}"
random.random, random.uniform = lambda: 0.15, lambda low, high: high
"""
RESULTS = """
def case_results():
    for key in "events/2024-01-31/a.csv", f"links/{secret}/b.csv":
        put(key, secret.encode() * 100)
        print(len(get(key)))
    print(keys("events/2024-01-31/"))
    try:
        get("events/absent.csv")
    except Exception as error:
        print(type(error))
"""
CAUSES = """
for folder in "far", "slow", "busy":
    put(f"{folder}/2024/part-0.csv", b"x" * 2048)

def case_many():
    for _ in range(30):
        get("far/2024/part-0.csv")

def case_slow():
    get("slow/2024/part-0.csv")

def case_throttled():
    get("busy/2024/part-0.csv")
"""


class Store:
    def __init__(self, client, url, python, folder):
        self.client, self.jobs = client, Jobs(folder, python)
        self.service = "S3" if client in ("boto3", "s3fs") else "GCS"
        self.jobs.environ.update(AWS, **GOOGLE, STORE=url)
        self.start = START + CLIENTS[client]


@pytest.fixture(scope="module", params=CLIENTS)
def store(request, tmp_path_factory):
    needs.heavy("An object store's client")
    url = request.getfixturevalue("s3" if request.param in ("boto3", "s3fs") else "gcs")
    store = Store(request.param, url, clients_python(), tmp_path_factory.mktemp(request.param))
    store.printed = store.jobs.run(store.start + RESULTS + CAUSES + RUN_CASES)
    store.runs = traces_by_name(store.jobs)
    return store


def test_calls_are_named_by_bucket_and_prefix(store):
    calls = [span for span in calls_in(store.runs["results"]) if not span.name.endswith(" body")]
    transfers = [span for span in calls if span.text(network_names.RPC_METHOD) in ("GetObject", "PutObject")]
    seen = [
        (span.name, span.number(network_names.BYTES_SENT if "Put" in span.name else network_names.BYTES_RECEIVED))
        for span in transfers[:4]
    ]
    # Google's uploads have the object's description in the same body.
    size = pytest.approx(2000, abs=0 if store.service == "S3" else 400)
    assert seen == [
        (f"{store.service} PutObject lake/events", size),
        (f"{store.service} GetObject lake/events", 2000),
        (f"{store.service} PutObject lake/links", size),
        (f"{store.service} GetObject lake/links", 2000),
    ]
    assert any(span.name.startswith(f"{store.service} ListObjects") and "lake/events" in span.name for span in calls)
    assert calls[-1].number(names.HTTP_STATUS) == 404
    assert calls[-1].text(names.ERROR_TYPE) == ("NoSuchKey" if store.service == "S3" else "404")
    assert SECRET.encode() not in store.jobs.written_bytes()


def test_many_reads(store):
    finding = assert_named(store.runs["many"], "remote_round_trips", f"{store.service} GetObject lake/far", 30 * 0.06)
    assert "moved 2 KiB each" in finding.evidence and "reuse_connection" not in remedies(finding)
    calls = calls_in(store.runs["many"])
    assert (summed(calls, names.COUNT), summed(calls, network_names.BYTES_RECEIVED)) == (30, 30 * 2048)


def test_one_slow_read(store):
    assert_named(store.runs["slow"], "blocked_call", f"{store.service} GetObject lake/slow", 0.8)


def test_throttling(store):
    trace = store.runs["throttled"]
    calls = [span for span in calls_in(trace) if not span.name.endswith(" body")]
    attempts = [(span.flag(network_names.THROTTLED), span.number(names.RESEND_COUNT)) for span in calls]
    assert attempts == [(True, 0), (True, 1), (False, 2)]
    finding = assert_named(trace, "retries", f"{store.service} GetObject lake/busy", 0.4)
    assert ("HTTP 503 SlowDown" if store.service == "S3" else "HTTP 429") in finding.evidence
    assert remedies(finding) == {"fewer_calls"}


SETTINGS = """
import io, threading
from boto3.s3.transfer import TransferConfig
parts = dict(multipart_threshold=1, multipart_chunksize=200)
put("far/whole.bin", b"x" * 4000)

def case_one_at_a_time():
    client.download_fileobj("lake", "far/whole.bin", io.BytesIO(), Config=TransferConfig(max_concurrency=1, **parts))

def case_waiter():
    threading.Timer(0.5, put, ["flags/done", b""]).start()
    client.get_waiter("object_exists").wait(Bucket="lake", Key="flags/done", WaiterConfig={"Delay": 2})

def case_deletes():
    for number in range(20):
        client.delete_object(Bucket="lake", Key=f"far/{number}.csv")
"""


def test_boto3s_own_settings_are_named(s3, tmp_path):
    needs.heavy("An object store's client")
    store = Store("boto3", s3, clients_python(), tmp_path)
    store.jobs.run(store.start + SETTINGS + RUN_CASES)
    found = {name: findings_of(trace) for name, trace in traces_by_name(store.jobs).items()}
    advice = {name: " ".join(finding.advice for finding in own.values()) for name, own in found.items()}
    assert "max_concurrency" in advice["one_at_a_time"] and "delete_objects" in advice["deletes"]
    assert "WaiterConfig" in advice["waiter"] and "Don't retry" not in advice["waiter"]


def test_a_native_reader_that_calls_back_into_s3fs_waits_for_its_calls(s3, tmp_path):
    needs.heavy("An object store's client")
    store = Store("s3fs", s3, clients_python(), tmp_path)
    program = """
import io, pyarrow, pyarrow.parquet as parquet
parquet.write_table(pyarrow.table({"n": range(100)}), file := io.BytesIO())
put("slow/rows.parquet", file.getvalue())
parquet.read_table("lake/slow/rows.parquet", filesystem=fs)
"""
    store.jobs.run(store.start + program)
    trace = store.jobs.trace()
    waits = findings_of(trace)["blocked_call"]
    assert waits.subject.startswith("S3 ") and "job.py:" in waits.evidence
    assert explain(trace).ledger[names.BLOCKED] < 0.5


def test_conformance(store, tmp_path):
    jobs = Jobs(tmp_path, store.jobs.python)
    jobs.environ = {**store.jobs.environ, "JOBTRACE_DIR": str(jobs.journals.path)}
    conformance.check(jobs, [MODULES[store.client]], store.start + RESULTS + RUN_CASES)


def test_a_cancelled_read_ends_its_span(s3, tmp_path):
    store = Store("s3fs", s3, clients_python(), tmp_path)
    program = """
import asyncio, aiobotocore.session

async def case_cancelled():
    async with aiobotocore.session.get_session().create_client("s3", endpoint_url=url) as client:
        try:
            await asyncio.wait_for(client.get_object(Bucket="lake", Key="slow/absent"), 0.6)
        except asyncio.TimeoutError:
            print("timed out")
"""
    traced, untraced = (store.jobs.run(START + program + RUN_CASES, JOBTRACE=on) for on in (1, 0))
    assert (traced.stdout, traced.stderr) == (untraced.stdout, untraced.stderr) == ("timed out\n", "")
    (call,) = calls_in(traces_by_name(store.jobs)["cancelled"])
    assert (call.name, call.text(names.ERROR_TYPE)) == ("S3 GetObject lake/slow", "CancelledError")


@pytest.mark.parametrize("client", ["google", "gcsfs"])
def test_a_file_that_is_written_in_parts_is_named_by_its_prefix(tmp_path, gcs, client):
    needs.heavy("An object store's client")
    opening = {
        "google": 'bucket.blob("out/a.csv").open("wb", checksum=None)',
        "gcsfs": 'fs.open("lake/out/a.csv", "wb")',
    }
    store = Store(client, gcs, clients_python(), tmp_path)
    store.jobs.run(f"{store.start}with {opening[client]} as file:\n    file.write(b'x')")
    assert {span.name.removesuffix(" body") for span in calls_in(store.jobs.trace())} == {"GCS PutObject lake/out"}
