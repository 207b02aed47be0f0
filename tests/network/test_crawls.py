"""Twisted's HTTP client and Scrapy, against a server on loopback."""

import pytest

from jobtrace.core import names, network_names
from tests.support import conformance, needs
from tests.support.envs import python_with
from tests.support.jobs import Jobs
from tests.support.remote import SECRET, assert_named, calls_in, summed
from tests.support.web import BODY_DELAY_S

AGENT = f"""
    import os
    from twisted.internet import task
    from twisted.web.client import Agent, HTTPConnectionPool, readBody

    async def main(reactor):
        agent = Agent(reactor, pool=HTTPConnectionPool(reactor))
        for page in "slow?token={SECRET}", "chunked", "missing", "cut", "page?delay=1":
            asked = agent.request(b"GET", f"{{os.environ['WEB']}}/{{page}}".encode())
            try:
                reply = await asked.addTimeout(0.5, reactor)
                print(reply.code, await readBody(reply))
            except Exception as error:
                print(type(error))

    task.react(main)
"""
CRAWL = """
    import json, sys, scrapy, scrapy.crawler

    class Shop(scrapy.Spider):
        name, start_urls = "shop", [f"{sys.argv[1]}/items/{number}?delay={sys.argv[2]}" for number in range(12)]
        def parse(self, response): print(response.status)

    quiet = {"TELNETCONSOLE_ENABLED": False, "COOKIES_ENABLED": False, "LOG_ENABLED": False}
    process = scrapy.crawler.CrawlerProcess({**quiet, **json.loads(sys.argv[3])})
    process.crawl(Shop)
    process.start()
"""
EPOLL = '"TWISTED_REACTOR": "twisted.internet.epollreactor.EPollReactor"'


@pytest.fixture
def jobs(tmp_path):
    needs.heavy("Scrapy")
    return Jobs(tmp_path, python_with("scrapy", "scrapy"))


def test_a_request_is_one_span_that_covers_its_body(jobs, web):
    conformance.check(jobs, ["twisted.web.client"], AGENT, WEB=web)
    (calls,) = filter(None, map(calls_in, jobs.traces()))
    assert [(call.text(network_names.ROUTE), call.text(names.ERROR_TYPE)) for call in calls] == [
        ("/slow", ""),
        ("/chunked", ""),
        ("/missing", "404"),
        ("/cut", "ResponseFailed"),
        ("/page", "CancelledError"),
    ]
    assert min(calls[0].seconds, calls[1].seconds) >= BODY_DELAY_S and summed(calls, network_names.CONNECTIONS) == 2
    assert SECRET.encode() not in jobs.written_bytes()


def test_scrapys_conformance(jobs):
    program = "import scrapy.core.downloader as module; print(module.Downloader.DOWNLOAD_SLOT)"
    conformance.check(jobs, ["scrapy.core.downloader"], program)


@pytest.mark.parametrize("reactor", ["", f", {EPOLL}"], ids=["asyncio", "epoll"])
def test_a_limit_of_one_request_is_named(jobs, web, reactor):
    assert jobs.run(CRAWL, web, 0.15, f'{{"CONCURRENT_REQUESTS_PER_DOMAIN": 1{reactor}}}').stdout == "200\n" * 12
    finding = assert_named(jobs.trace(), "remote_round_trips", "/items/{id}", 12 * 0.15)
    assert finding.advice.startswith("Raise CONCURRENT_REQUESTS_PER_DOMAIN")


@pytest.mark.parametrize("reactor", ["", f", {EPOLL}"], ids=["asyncio", "epoll"])
def test_the_delay_between_requests_is_named(jobs, web, reactor):
    jobs.run(CRAWL, web, 0, f'{{"DOWNLOAD_DELAY": 0.3{reactor}}}')
    # Scrapy draws each delay from a half to one and a half times the setting.
    assert assert_named(jobs.trace(), "blocked_call", "DOWNLOAD_DELAY", 11 * 0.15).advice.startswith("Lower DOWNLOAD")
