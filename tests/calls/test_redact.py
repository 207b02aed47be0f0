import random

import pytest

from jobtrace.record.api import span
from jobtrace.record.redaction.commands import redacted
from jobtrace.record.redaction.secrets import words_of
from jobtrace.record.redaction.text import clean_attributes, clean_text
from jobtrace.record.redaction.urls import MAX_URL, clean_url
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


@pytest.mark.parametrize(
    ("name", "cleaned"),
    [
        ("Bearer ZqSpring2024", "Bearer ?"),
        ("BEARER Zq2024", "BEARER ?"),
        ("mysql -pZq2024", "mysql -p?"),
        ("scott/tiger@db", "?@db"),
        ("epoch 3/10", "epoch 3/10"),
        ("item-1.5", "item-1.5"),
    ],
)
def test_a_short_span_name_loses_what_an_attribute_does(name, cleaned):
    assert [span(name).name, span(name).name, clean_attributes({"v": name})["v"]] == [cleaned] * 3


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


UUID = "3f2b8c1e-9a4d-4e6f-b7c0-1d2e3f4a5b6c"


@pytest.mark.parametrize(
    "segment",
    [
        *(UUID, UUID.upper(), UUID.replace("-", ""), "deadbeefcafe", "bot123456:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw"),
        *("xoxb-1234-5678-abcd", "sk_live_4eC39HqLyjWD", "T0AB12CD3", "hunter2", "aB3dE6gH", "qzxkwvbnrtpl"),
        *("eyJhbGciOiJIUzI1NiJ9.e30.c2ln", "4111-1111-1111-1111", "81726354", "a%2Fb%3Dc", "kJhGfDsAqWeRtY"),
    ],
)
def test_a_path_keeps_only_words_and_small_numbers(segment):
    for scheme in "https", "wss":
        assert clean_url(f"{scheme}://host/api/v1/{segment}/items/42") == f"{scheme}://host/api/v1/REDACTED/items/42"


@pytest.mark.parametrize(
    "path",
    ["apis/batch/v1beta1/horizontalpodautoscalers", "oauth2/k8s/getUserById", "2030/01/daily_report.tar.gz", "a//b/"],
)
def test_plain_paths_are_kept(path):
    assert clean_url(f"https://host/{path}") == f"https://host/{path}"


@pytest.mark.parametrize(
    "name",
    [
        *("SLACK_TOKEN_PROD", "signing_key", "smtp_pass", "jwt", "key", "AWSSecretAccessKey", "x-api-key", "apikey"),
        *("refreshToken", "SENTRY_DSN", "sig", "encryption.key.2", "PGPASSWORD", "ssh_key", "oauth", "AccountKey"),
    ],
)
def test_one_list_of_names_serves_attributes_text_and_command_lines(name):
    assert clean_attributes({name: "x"}) == {name: "?"}
    assert clean_text(f"a=1;{name}=x y") == f"a=1;{name}=?"
    assert clean_text(f"load --{name} x") == f"load --{name} ?"
    option = "--" + "-".join(word.lower() for word in words_of(name) if word.isalpha())
    assert redacted([option, "-x", "-y"]) == [option, "?", "-y"]


@pytest.mark.parametrize(
    "name", ["tokens", "token_count", "tokenizer", "partition_key", "keyspace", "monkey", "passes", "bypass", "design"]
)
def test_harmless_names(name):
    assert clean_attributes({name: "x"}) == {name: "x"}


@pytest.mark.parametrize(
    "text",
    [
        "DefaultEndpointsProtocol=https;AccountName=a;AccountKey=Zq8675==;EndpointSuffix=core.windows.net",
        "Endpoint=sb://a.servicebus.windows.net/;SharedAccessKeyName=root;SharedAccessKey=Zq8675",
        "Server=db;Uid=me;Pwd={Zq;8675}",
        "odbc_connect=SERVER%3Ddb%3BUID%3Dme%3BPWD%3DZq8675",
        "jdbc:oracle:thin:scott/Zq8675@db:1521:orders",
        "jdbc:oracle:thin:scott/Zq8675@//db:1521/orders",
        "jdbc:db2://db:50000/orders:user=me;password=Zq8675;",
        "jdbc:teradata://db/USER=me,PASSWORD=Zq8675",
        "me:Zq 8675@tcp(db:3306)/orders",
        "me:Zq8675@/orders",
        "me:Zq8675@account/orders?warehouse=w",
        "scott/Zq8675@orders",
        "sv=2022-11-02&sp=r&sig=Zq8675%3D",
        "AWS4-HMAC-SHA256 Credential=Zq/2030/s3, Signature=8675",
        "sha256=8675aa",
        "Basic Zq8675Y3NQ==",
        "-----BEGIN PRIVATE KEY-----\nZq8675\n-----END PRIVATE KEY-----",
        "use eyJhbGciOiJIUzI1NiJ9.Zq8675.c2ln here",
        "wJalrXUtnFEMI/Zq8675NG/bPxRfiCYEXAMPLEKEY",
        "SELECT * FROM people WHERE name = 'Zq' AND pin = 8675",
        "ran\nupdate people set pin=8675",
        "insert into t values ('Zq', 8675)",
        "WITH a AS (SELECT 'Zq') TABLE a",
        "CREATE USER me PASSWORD 'Zq'",
        "CALL pay('Zq')",
    ],
)
def test_secrets_in_values(text):
    cleaned = str(clean_attributes({"note": text, "notes": [text]}))
    assert "Zq" not in cleaned and "8675" not in cleaned


@pytest.mark.parametrize(
    "text",
    [
        *("update 3 rows", "select 5 best models", "delete batch 7", "me@example.org", "Basic checks passed", UUID),
        *("repo/image@sha256:0a1b2c3d", "/data/2030/ReportFinalVersion2.csv", "LoadCustomerOrdersFromS3Bucket"),
    ],
)
def test_ordinary_text_is_kept(text):
    assert clean_text(text) == text


HEX = "8675d081884c7d659a2feaa0c55ad015"


@pytest.mark.parametrize(
    "value",
    [
        *("jdbc:sqlserver://db:1433;password=a Zq8675", "Server=tcp://db;Pwd={a Zq8675}", "mysql://me:a Zq8675@db/x"),
        *("mysql -uroot -pZq8675", "/usr/bin/curl -u me:Zq8675 x", "docker login -p Zq8675", "load -password Zq"),
        *(["mysql", "-pZq8675"], ["curl", "--user", "me:Zq8675"], ["load", "-token", "Zq8675"]),
        *("aws configure set aws_secret_access_key Zq8675", "the password is Zq8675", "refused password 'Zq'"),
        *("<password>Zq</password>", "[('password', 'Zq')]", '{"name": "DB_PASSWORD", "value": "Zq"}'),
        *(f"Token {HEX}", f"invalid api key {HEX}", f"dapi{HEX}", f"npm_{HEX}", "cache/AKIAIOSFODNN8675AMPL.json"),
        "wJalrXUtnFEMI/KZqDENG/bPxRfiCYEXAMPLEKEY",
        *(f"GET /reset/{HEX}", f"ping.example.com/{HEX}", "/download?code=Zq8675"),
        *("email = 'Zq' AND active", "name LIKE 'Zq%'", "ATTACH 'host=db Zq' AS other", "UPSERT INTO t VALUES (8675)"),
    ],
    ids=str,
)
def test_secrets_that_no_equals_sign_announces(value):
    cleaned = str(clean_attributes({"note": value}))
    assert "Zq" not in cleaned and "8675" not in cleaned


@pytest.mark.parametrize("name", ["GITHUB_PAT", "card_pin", "smtppass", "rootpw", "passcode", "authkey", "db_cred"])
def test_short_and_run_together_names(name):
    assert clean_attributes({name: "x", "pin_memory": 1, "lowpass": 2}) == {name: "?", "pin_memory": 1, "lowpass": 2}


@pytest.mark.parametrize(
    "text",
    [
        *("mkdir -p out/2030", "pytest -p no_cache", 'secret "db-2030" not found', "missing key user_17"),
        *(
            "refresh token for the user",
            "GET /users/{id}/orders",
            "gcr.io/team/loader:4f9a1c2",
            "npm_install_step_2_of_3",
        ),
        *(f"/tmp/run/{HEX}/part-0.csv", "from https://example.org:8443/a to me@example.org"),
    ],
)
def test_what_only_resembles_a_secret_is_kept(text):
    assert clean_text(text) == text


@pytest.mark.parametrize(
    "value",
    [
        *(f"https://example.org/{name}/hunter" for name in ("api_key", "access_token", "Token", "Password", "tokens")),
        "https://example.org/password:hunter/page",
        "db.example.org:5432:orders:etl:hunter",
        "curl -su etl:hunter https://example.org",
        ["curl", "-fsSu", "etl:hunter"],
        "sqlplus etl/hunter",
        "smbclient -U etl%hunter //files/share",
        "spark.hadoop.fs.s3a.secret.key hunter22",
        "target=postgres%3A%2F%2Fetl%3Ahunter%40db",
        "the password is: hunter22",
        *("Password for etl: hunter", "Password for user etl: hunter", "Enter passphrase for key '/k/id': hunter"),
        ["password", "hunter22"],
        *(
            "email='hunter@example.org'",
            "openssl enc -k hunter",
            "lftp -u etl,hunter files",
            "t=1,v1=hunter" + "a1" * 32,
        ),
        *("10.0.0.5:8080/hooks/hunter9x8y7z6", "api.example.ai/v1/hunter9x8y7z6/run", "xoxa-2-hunter" + "a1" * 16),
        "dapihunter" + "a1" * 16 + "-2",
        'select * from "rows.parquet?sig=hunter"',
    ],
    ids=str,
)
def test_more_ways_to_write_a_secret(value):
    assert "hunter" not in str(clean_attributes({"note": value}))


@pytest.mark.parametrize(
    "name",
    [
        *("subscriptionkey", "openaikey", "access_code", "client_assertion", "password=hunter"),
        *("api_tokens", "session_id", "JSESSIONID", "TOKENPROD", "card_number", "SAMLResponse", "COSMOS_PRIMARY_KEY"),
    ],
)
def test_more_names_for_one(name):
    assert "hunter" not in str(clean_attributes({name: "hunter"}))


@pytest.mark.parametrize(
    "text",
    [
        "load_UK_Q1_v2_FY24_final",
        "resnet50_lr0.01_bs64_AdamW_v2",
        "ImageNet1K_V2_ResNet50",
        "https://example.org/monkey/facts",
        "2001:4860:4860:0:0:0:0:8888",
        "orderkey=7",
        "Mixtral-8x7B-Instruct-v0.1",
        "dt='2026-01-01'/part-0.parquet",
        "registry:5000/team/etl:2026.1",
    ],
)
def test_names_of_many_short_parts_and_other_lookalikes_are_kept(text):
    assert clean_text(text) == text


@pytest.mark.parametrize("name", ["SSECustomerKey", "customer_key", "product_key", "sub_key", "hash_key", "productkey"])
def test_keys_that_sound_like_columns_may_open_something(name):
    assert clean_attributes({name: "hunter"}) == {name: "?"}


def test_counts_and_columns_are_kept_under_names_that_sound_secret():
    given = {"num_keys": 5, "pass_rate": 0.9, "use_auth": True, "key_column": "id"}
    given |= {"max_tokens": 4096, "tokenizer": "bpe"}
    assert clean_attributes(given) == given
    assert clean_attributes({"cvv": 42, "token=hunter": 1}) == {"cvv": "?", "token=?": "?"}
    assert clean_text("Xk7p2Q-wmbz9R-Tq4nV8-a1B2c3") == "?"
