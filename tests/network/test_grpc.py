import pytest

from jobtrace.core import names, network_names
from jobtrace.integrations.grpc_.calls import server_of
from tests.support import conformance
from tests.support.jobs import Jobs
from tests.support.remote import RUN_CASES, SECRET, assert_named, calls_in, findings_of, summed, traces_by_name
from tests.support.rpc import SERVICE

STUBS = f"""
import asyncio, os, time
import grpc

def stubs(module):
    channel = module.insecure_channel(os.environ["RPC"])
    kinds = channel.unary_unary, channel.unary_stream, channel.stream_unary, channel.stream_stream
    return channel, *[kind("/{SERVICE}/" + name) for kind, name in zip(kinds, ["Get", "List", "Put", "Chat"])]

channel, get, listing, put, chat = stubs(grpc)
secret = "always=1&code=NOT_FOUND&password={SECRET}".encode()
metadata = [("authorization", "Bearer {SECRET}")]
"""
EVERY_KIND = """
def show(call):
    try:
        print(call())
    except grpc.RpcError as error:
        print(type(error), error.code(), error.details())

def cancelled():
    future = get.future(b"delay=0.5")
    return future.cancel(), future.cancelled()

def case_blocking():
    show(lambda: get(b"a=1", metadata=metadata))
    show(lambda: get(secret))
    show(lambda: get(b"delay=0.5", timeout=0.05))
    show(lambda: get.future(b"a=2").result())
    show(lambda: list(listing(b"a=3")))
    show(lambda: list(listing(secret)))
    show(lambda: put(iter([b"a=4", b"a=5"])))
    show(lambda: list(chat(iter([b"a=6", b"a=7"]))))
    show(cancelled)
    time.sleep(0.3)

async def case_aio():
    async def show(call):
        try:
            print(await call)
        except grpc.RpcError as error:
            print(type(error), error.code(), error.details())
        except asyncio.TimeoutError as error:
            print(type(error))

    async def every(stream):
        return [reply async for reply in stream]

    channel, get, listing, put, chat = stubs(grpc.aio)
    async with channel:
        await show(get(b"a=1", metadata=metadata))
        await show(get(secret))
        await show(get(b"delay=0.5", timeout=0.05))
        await show(get(b"a=2"))
        await show(every(listing(b"a=3")))
        await show(every(listing(secret)))
        await show(put(iter([b"a=4", b"a=5"])))
        await show(every(chat(iter([b"a=6", b"a=7"]))))
        await show(asyncio.wait_for(get(b"delay=0.5"), 0.05))
"""
CAUSES = """
get(b"")

def case_slow():
    get(b"delay=0.8")

def case_many():
    for _ in range(30):
        get(b"delay=0.025")

async def case_many_aio():
    channel, get, *_ = stubs(grpc.aio)
    async with channel:
        for _ in range(30):
            await get(b"delay=0.025")

def case_channel_each():
    for _ in range(10):
        with grpc.insecure_channel("ipv4:" + os.environ["RPC"]) as own:
            own.unary_unary("/shop.v1.Orders/Get")(b"delay=0.02")

async def case_channel_each_aio():
    for _ in range(10):
        async with grpc.aio.insecure_channel("ipv4:" + os.environ["RPC"]) as own:
            await own.unary_unary("/shop.v1.Orders/Get")(b"delay=0.02")

def case_slow_stream():
    list(listing(b"delay=0.25"))

async def case_slow_upload_aio():
    channel, _, _, put, _ = stubs(grpc.aio)
    async with channel:
        await put(iter([b"delay=0.7"]))

def case_retried():
    for _ in range(4):
        try:
            return get(b"fail=3&code=RESOURCE_EXHAUSTED")
        except grpc.RpcError:
            time.sleep(0.2)

def case_futures():
    for _ in range(3):
        for future in [get.future(b"delay=0.15") for _ in range(10)]:
            future.result()

def case_slow_reader():
    unawaited = get.future(b"delay=0.5")
    for _ in listing(b""):
        time.sleep(0.25)

def case_slow_writer():
    put(time.sleep(0.25) or b"" for _ in range(3))
"""


def test_every_kind_of_call_is_one_span_and_changes_nothing(jobs, rpc):
    conformance.check(jobs, ["grpc", "grpc._channel", "grpc.aio"], STUBS + EVERY_KIND + RUN_CASES, RPC=rpc)
    expected = [("Get", None), ("Get", "NOT_FOUND"), ("Get", "DEADLINE_EXCEEDED"), ("Get", None), ("List", None)]
    expected += [("List", "NOT_FOUND"), ("Put", None), ("Chat", None), ("Get", "CANCELLED")]
    traced = [trace for trace in jobs.traces() if calls_in(trace)]
    assert sorted(trace.name for trace in traced) == ["aio", "blocking"]
    for trace in traced:
        calls = [span for span in calls_in(trace) if not span.name.endswith(" body")]
        assert [(span.name, span.error) for span in calls] == [(f"{SERVICE}/{name}", error) for name, error in expected]
        assert {f"{span.text(names.SERVER_ADDRESS)}:{span.text(names.SERVER_PORT)}" for span in calls} == {rpc}
        assert (calls[1].number(network_names.GRPC_STATUS), calls[1].text(network_names.RPC_METHOD)) == (5, "Get")
    assert SECRET.encode() not in jobs.written_bytes()


@pytest.fixture(scope="module")
def runs(tmp_path_factory, rpc):
    jobs = Jobs(tmp_path_factory.mktemp("grpc"))
    jobs.run(STUBS + CAUSES + RUN_CASES, RPC=rpc)
    return traces_by_name(jobs)


@pytest.mark.parametrize(
    ("case", "cause", "method", "planted_s"),
    [
        ("slow", "blocked_call", "Get", 0.8),
        ("slow_stream", "blocked_call", "List", 0.75),
        ("slow_upload_aio", "blocked_call", "Put", 0.7),
        ("many", "remote_round_trips", "Get", 0.75),
        ("many_aio", "remote_round_trips", "Get", 0.75),
        ("retried", "retries", "Get", 0.6),
    ],
)
def test_the_method_is_named(runs, case, cause, method, planted_s):
    assert_named(runs[case], cause, f"{SERVICE}/{method}", planted_s)


@pytest.mark.parametrize(("case", "connections"), [("channel_each", 10), ("channel_each_aio", 10), ("many_aio", 0)])
def test_a_channel_is_a_new_connection_unless_another_to_its_target_is_open(runs, case, connections):
    finding = findings_of(runs[case])["remote_round_trips"]
    assert finding.details["connections"] == connections
    assert ("Reuse one session or client" in finding.advice) == bool(connections)


def test_repeats_fold(runs):
    calls = calls_in(runs["many"])
    assert summed(calls, names.COUNT) == 30 > len(calls)


def test_futures_are_not_taken_for_calls_in_turn(runs):
    finding = findings_of(runs["futures"]).get("remote_round_trips")
    assert finding is None or finding.details["in_flight"] > 2


@pytest.mark.parametrize("case", ["slow_reader", "slow_writer"])
def test_the_programs_own_time_in_a_stream_is_not_the_servers(runs, case):
    assert_named(runs[case], "blocked_call", "job.py:", 0.6)


@pytest.mark.parametrize(
    ("target", "server"),
    [
        ("api.test:443", ("api.test", 443)),
        ("dns:///api.test", ("api.test", 0)),
        ("dns://resolver.test/api.test:80", ("api.test", 80)),
        ("ipv4:127.0.0.1:80,127.0.0.2:81", ("127.0.0.1", 80)),
        ("ipv6:[::1]:80", ("::1", 80)),
        ("::1", ("::1", 0)),
        ("unix:///run/app.sock", ("unix:///run/app.sock", 0)),
        (f"user:{SECRET}@api.test:1", ("api.test", 1)),
    ],
)
def test_targets(target, server):
    assert server_of(target) == server
