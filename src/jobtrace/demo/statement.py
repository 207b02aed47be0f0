"""Writes each given region's statement as an e-mail file. Most of its life goes on imports."""

import sqlite3
import sys
from contextlib import closing
from email.message import EmailMessage
from pathlib import Path

import jinja2
import requests


def write_statement(database: sqlite3.Connection, region: str) -> None:
    query = "SELECT count(*), sum(spent) FROM customers WHERE region = ?"
    customers, cents = database.execute(query, (region,)).fetchone()
    link = requests.Request("GET", "https://example.com/statements", params={"region": region}).prepare().url
    template = jinja2.Template("{{ customers }} customers spent {{ cents / 100 }}. See {{ link }}")
    message = EmailMessage()
    message["Subject"] = f"Orders in the {region}"
    message.set_content(template.render(customers=customers, cents=cents, link=link))
    Path(f"{region}.eml").write_bytes(bytes(message))


def main() -> None:
    with closing(sqlite3.connect(sys.argv[1])) as database:
        for region in sys.argv[2:]:
            write_statement(database, region)


if __name__ == "__main__":
    main()
