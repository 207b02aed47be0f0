"""The look-up of a name, the connection and TLS are told apart."""

import pytest

from jobtrace.core.network_names import CONNECT_S, CONNECTIONS, LOOKUP_S, TLS_S
from tests.support import conformance
from tests.support.jobs import Jobs
from tests.support.remote import RUN_CASES, SECRET, calls_in, findings_of, summed, traces_by_name
from tests.support.web import certificate, run_web

PLANTED_S = {LOOKUP_S: 0.1, CONNECT_S: 0.15, TLS_S: 0.35}
# Loopback has no slow resolver and no distance, so an audit hook delays the two system calls.
PROGRAM = f"""
import ssl, sys, time, urllib.request
import aiohttp, httpx, requests

url, context = sys.argv[1], ssl.create_default_context(cafile="cert.pem")
delays = {{"socket.getaddrinfo": {PLANTED_S[LOOKUP_S]}, "socket.connect": {PLANTED_S[CONNECT_S]}}}
# It has no file, so that the sampler doesn't take it for the job's own code.
sys.addaudithook(eval("lambda event, args: event in delays and time.sleep(delays[event])"))

def case_urllib():
    urllib.request.urlopen(url, context=context).read()

def case_requests():
    requests.get(url, verify="cert.pem")

def case_httpx():
    httpx.get(url, verify=context)

async def case_httpx_async():
    async with httpx.AsyncClient(verify=context) as client:
        await client.get(url)

async def case_aiohttp():
    async with aiohttp.ClientSession() as session:
        await (await session.get(url, ssl=context)).read()

def case_slow_resolver():
    delays.update({{"socket.getaddrinfo": 1.0, "socket.connect": 0}})
    requests.get(sys.argv[2])

async def case_slow_resolver_async():
    async with aiohttp.ClientSession() as session:
        await session.get(sys.argv[2])

async def case_races():
    delays.clear()
    async with aiohttp.ClientSession() as session:
        for _ in range(12):
            loser = asyncio.ensure_future(session.get(sys.argv[2] + "/list?delay=1"))
            await asyncio.sleep(0.03)
            await session.get(sys.argv[2] + "/item?delay=0.05")
            await asyncio.sleep(0.01)
            loser.cancel()
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory, web):
    jobs = Jobs(tmp_path_factory.mktemp("connecting"))
    with run_web(certificate(jobs.folder), handshake_s=PLANTED_S[TLS_S]) as secure:
        jobs.run(PROGRAM + RUN_CASES, *(url.replace("127.0.0.1", "localhost") for url in (secure, web)))
    return traces_by_name(jobs)


@pytest.mark.parametrize("client", ["urllib", "requests", "httpx", "httpx_async", "aiohttp"])
def test_each_phase_has_its_own_delay(runs, client):
    calls = calls_in(runs[client])
    found = {figure: summed(calls, figure) for figure in PLANTED_S}
    assert all(found[figure] >= planted_s for figure, planted_s in PLANTED_S.items()), found
    assert sum(found.values()) <= sum(call.seconds for call in calls) and summed(calls, CONNECTIONS) == 1


def test_a_slow_resolver_is_named(runs):
    finding = findings_of(runs["slow_resolver"])["blocked_call"]
    assert "name look-up 1." in finding.evidence and "resolver" in finding.advice


def test_an_event_loops_resolver_thread_does_not_cancel_the_saving(runs):
    finding = findings_of(runs["slow_resolver_async"])["blocked_call"]
    assert finding.remedies[0].saves_s > finding.seconds / 2, finding


def test_calls_that_lose_a_race_have_not_failed(runs):
    finding = findings_of(runs["races"])["remote_round_trips"]
    assert "/list" in finding.subject and "failed" not in finding.evidence and "fail" not in finding.advice


def test_aiohttp_conforms_and_keeps_no_secret(jobs, web):
    program = f"""
import asyncio, aiohttp

async def case_all():
    async with aiohttp.ClientSession(headers={{"X-Key": "{SECRET}"}}) as session:
        url = "{web}/users/{SECRET}?token={SECRET}".replace("//", "//user:{SECRET}@")
        async with session.post(url, data="{SECRET}") as reply:
            print(reply.status, await reply.read())
        try:
            await asyncio.wait_for(session.get("{web}/stuck?delay=2"), 0.2)
        except asyncio.TimeoutError as error:
            print(type(error))
"""
    conformance.check(jobs, ["aiohttp"], program + RUN_CASES)
    (calls,) = filter(None, map(calls_in, jobs.traces()))
    assert [(call.name, bool(call.error)) for call in calls] == [("POST 127.0.0.1", False), ("GET 127.0.0.1", True)]
    assert SECRET.encode() not in jobs.written_bytes()
