import pytest

from jobtrace.core import names
from tests.support import needs
from tests.support.jobs import named, one, tree
from tests.support.web import BODY_DELAY_S, certificate, run_web

GET = "GET 127.0.0.1"
# Each defines get(url), which returns the whole body.
CLIENTS = {
    "urllib": "from urllib.request import urlopen; get = lambda url: urlopen(url).read()",
    "urllib3": "import urllib3; pool = urllib3.PoolManager(retries=1); get = lambda url: pool.request('GET', url).data",
    "requests": "import requests; session = requests.Session(); get = lambda url: session.get(url).content",
    "httpx": "import httpx; client = httpx.Client(follow_redirects=True); get = lambda url: client.get(url).content",
    "httpx async": (
        "import asyncio, httpx; client = httpx.AsyncClient(follow_redirects=True); loop = asyncio.new_event_loop();"
        "get = lambda url: loop.run_until_complete(client.get(url)).content"
    ),
    "httpx2": "import httpx, httpx2; get = lambda url: httpx2.get(url, follow_redirects=True).content",
    "httpx2 as httpx": (
        "import asyncio, httpx2; httpx2.alias_httpx(); import httpx; loop = asyncio.new_event_loop();"
        "client = httpx.AsyncClient(follow_redirects=True);"
        "get = lambda url: loop.run_until_complete(client.get(url)).content"
    ),
    "aiohttp": (
        "import asyncio, atexit, aiohttp; loop = asyncio.new_event_loop(); run = loop.run_until_complete;"
        "session = aiohttp.ClientSession(loop=loop, raise_for_status=True); atexit.register(run, session.close());"
        "get = lambda url: run(run(loop.create_task(session.get(url))).read())"
    ),
}


def requests_in(trace):
    return [span for span, _ in trace.walk() if span.category == names.NETWORK]


@pytest.mark.parametrize("client", CLIENTS)
def test_a_request_is_one_span_that_covers_its_body(jobs, web, client):
    pytest.importorskip(client.split()[0])
    closed = f"http://127.0.0.1:{needs.free_port()}"
    program = f"""
        {CLIENTS[client]}
        for url in "{web}/slow?q=1", "{web}/chunked", "{web}/moved", "{web}/missing", "{closed}":
            try:
                print(get(url))
            except Exception as error:
                print(type(error))
    """
    traced, untraced = jobs.run(program), jobs.run(program, JOBTRACE=None)
    assert (traced.stdout, traced.stderr) == (untraced.stdout, untraced.stderr)
    trace = jobs.trace()
    spans = named(trace, GET)
    slow, chunked = spans[:2]
    seen = [(span.text(names.URL), span.number(names.HTTP_STATUS), span.error is not None) for span in spans]
    assert seen == [
        (f"{web}/slow", 200, False),
        (f"{web}/chunked", 200, False),
        (f"{web}/moved", 302, False),
        (f"{web}/page", 200, False),
        (f"{web}/missing", 404, True),
        *[(f"{closed}/", 0, True)] * (2 if client == "urllib3" else 1),
    ]
    assert min(slow.seconds, chunked.seconds) >= BODY_DELAY_S
    assert (slow.kind, slow.category, slow.text(names.SERVER_ADDRESS)) == (names.CLIENT, names.NETWORK, "127.0.0.1")
    assert {span.parent_id for span in spans} == {trace.root.span_id}
    assert trace.status == "ok"


def test_time_between_reads_is_not_the_networks(jobs, web):
    jobs.run(f"""
        import time, jobtrace, httpx, requests
        with httpx.stream("GET", "{web}/large") as second:
            for chunks in second.iter_bytes(200_000), requests.get("{web}/large", stream=True).iter_content(200_000):
                for chunk in chunks:
                    with jobtrace.span("work"):
                        time.sleep(0.11)
    """)
    trace = jobs.trace()
    assert named(trace, f"{GET} body")
    for work in named(trace, "work"):
        assert work.parent_id == trace.root.span_id
        assert not [span for span in requests_in(trace) if span.start < work.start and span.end > work.end]


def test_a_reply_that_is_never_read_ends_at_its_headers(jobs, web):
    jobs.run(f"""
        import http.client, jobtrace, requests
        kept = requests.get("{web}/large", stream=True)
        unsent = http.client.HTTPConnection("127.0.0.1", 1)
        unsent.putrequest("PUT", "/")
        with jobtrace.span("later"):
            pass
    """)
    trace = jobs.trace()
    assert one(trace, GET).end <= one(trace, "later").start
    assert [span.error for span in requests_in(trace)] == [None, None]


def test_a_run_that_ends_before_its_process_ends_unread_replies(jobs, web):
    jobs.run(f"""
        import jobtrace, requests
        with jobtrace.run("brief"):
            kept = requests.get("{web}/large", stream=True)
            with jobtrace.span("later"):
                pass
    """)
    (trace,) = [trace for trace in jobs.traces() if trace.name == "brief"]
    assert one(trace, GET).end <= one(trace, "later").start and one(trace, GET).error is None


def test_tls_and_proxies(jobs, web):
    with run_web(certificate(jobs.folder)) as secure:
        jobs.run(f"""
            import requests
            requests.get("{secure}/page", verify="cert.pem")
            requests.get("http://behind.invalid/page?q=1", proxies={{"http": "{web}"}})
        """)
    assert [(span.name, span.text(names.URL)) for span in requests_in(jobs.trace())] == [
        ("connect 127.0.0.1", ""),
        (GET, f"{secure}/page"),
        ("GET behind.invalid", "http://behind.invalid/page"),
    ]


def test_repeats_fold_and_calls_with_a_better_name_get_no_span(jobs, web):
    jobs.run(f"""
        import pickle, cloudpickle, httpx, urllib3
        from jobtrace.record.spans import OpenSpan
        pool = urllib3.PoolManager()
        for n in range(100):
            pool.request("GET", f"{web}/{{n}}")
        for category in "k8s_api", "db":
            with OpenSpan(category, {{"jobtrace.category": category}}):
                pool.request("GET", "{web}/page")
                httpx.get("{web}/page")
        for hook in httpx.HTTPTransport.handle_request, urllib3.connection.HTTPSConnection.connect:
            assert b"jobtrace" not in pickle.dumps(hook) + cloudpickle.dumps(hook)
    """)
    trace = jobs.trace()
    assert len(named(trace, GET)) < 40
    assert sum(span.number(names.COUNT, 1) for span in named(trace, GET)) == 100
    assert (tree(trace, one(trace, "k8s_api")), tree(trace, one(trace, "db"))) == ("k8s_api", "db")
