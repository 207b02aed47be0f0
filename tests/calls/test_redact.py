import random

import pytest

from jobtrace.record.redact import MAX_URL, clean_attributes, clean_text, clean_url
from tests.support import planted


@pytest.mark.parametrize(
    ("url", "cleaned"),
    [
        ("https://user:pw@example.org:8443/a/b?q=1#top", "https://example.org:8443/a/b"),
        ("http://[::1]:80/@scope/name", "http://[::1]"),
        ("https://example.org/@scope/name?to=a@b", "https://example.org/@scope/name"),
        ("postgresql://user:p/a@ss@db/orders", "postgresql://db/orders"),
        ("jdbc:sqlserver://db:1433;password=x", "jdbc:sqlserver://db:1433"),
        ("https://hooks.example.org/T01/aB3dE6gH9jK2mN5pQ8sT1vW4", "https://hooks.example.org/T01/REDACTED"),
        ("https://example.org/deployments-and-daemonsets/2030-01-01_daily-report.csv", None),
        ("s3://bucket/Report2030FinalVersion.csv", None),
        ("/login?next=https://example.org/", "/login"),
        ("https://example.org/day=1/a&api_key=x/b%3Fq%3Dx", "https://example.org/day=1/REDACTED/b"),
        ("", ""),
        pytest.param("https://user:" + "p" * MAX_URL + "@host", "…", id="too long"),
    ],
)
def test_urls(url, cleaned):
    assert clean_url(url) == (url if cleaned is None else cleaned)


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("rows=10 at 12:30", "rows=10 at 12:30"),
        ("host=db password = 'a b' user=me", "host=db password =?"),
        ('{"user": "me", "api_key": "x"}', '{"user": "me", "api_key":?'),
        ("sent Bearer abc", "sent Bearer ?"),
        ("load --rows 5 --password 'a b' --fast", "load --rows 5 --password ?"),
        ("load --api-key\tx", "load --api-key\t?"),
        ("['load', '--token', 'x']", "['load', '--token', ?"),
        ("load --rows 5 -- the password follows", "load --rows 5 -- the password follows"),
        ("from a://u:p@one to b://u:p@two", "from a://one to b://two"),
        ("a://one/x\nb://u:p@two", "a://one/x\nb"),
        ("x " * 1990 + "https://user:" + "p" * 50 + "@host", "x " * 1990 + "…"),
    ],
    ids=lambda text: text[:30],
)
def test_free_text(text, cleaned):
    assert clean_text(text) == cleaned


def test_attributes():
    given = {"db_password": 1, "rows": (1, 2), "mixed": [1, "a"], "frame": object(), "absent": None}
    assert clean_attributes(given) == {"db_password": "?", "rows": [1, 2], "mixed": ["1", "a"], "frame": "<object>"}


def test_a_command_line_given_as_a_list():
    given = {"command": ["load", "--password", "x", "--rows", 5, "--token", 1234, "--secret=x", "out"]}
    cleaned = ["load", "--password", "?", "--rows", "5", "--token", "?", "--secret=?", "out"]
    assert clean_attributes(given) == {"command": cleaned}


@pytest.mark.parametrize("name", ["auth", "db_pass", "passphrase", "AccessKey", "private-key"])
def test_usual_names_for_secrets(name):
    assert clean_attributes({name: "x", "author": "me"}) == {name: "?", "author": "me"}


def test_no_planted_secret_shows():
    pick = random.Random(1).choice
    for _ in range(20_000):
        planted.check_url(pick)


def test_cleaning_never_fails_or_lengthens_a_url():
    generator = random.Random(2)
    for _ in range(5000):
        text = "".join(generator.choices([*"a1:/@?#;[] =\0é\udc80", "://"], k=generator.randrange(20)))
        assert len(clean_url(text)) <= len(text)
        assert len(clean_text(text)) <= len(text) + 1
