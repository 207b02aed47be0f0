"""A small nightly pipeline with four everyday mistakes. With --fixed it does the same work without them.

Its only tracing code is a name for each stage. The sleeps stand for the remote services that it would wait for.
"""

import os
import random
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import jobtrace

FIXED = "--fixed" in sys.argv
DATABASE = "orders.db"
CUSTOMERS = 900
ORDERS = 30_000
REGIONS = ("north", "south", "east", "west")
CURRENCIES = ("EUR", "GBP", "JPY", "CHF", "SEK", "CAD")
catalog_lock = threading.Lock()


@jobtrace.span("load orders")
def load_orders(database: sqlite3.Connection) -> None:
    rng = random.Random(1)
    customers = [(number, REGIONS[number % len(REGIONS)]) for number in range(CUSTOMERS)]
    orders = [(rng.randrange(CUSTOMERS), rng.randrange(100, 20_000)) for _ in range(ORDERS)]
    database.execute("CREATE TABLE customers (id INTEGER PRIMARY KEY, region TEXT, spent INTEGER)")
    database.execute("CREATE TABLE orders (customer INTEGER, cents INTEGER)")
    database.executemany("INSERT INTO customers (id, region) VALUES (?, ?)", customers)
    database.executemany("INSERT INTO orders VALUES (?, ?)", orders)


@jobtrace.span("total by customer")
def total_by_customer(database: sqlite3.Connection) -> None:
    # Without the index, every customer costs a scan of all orders.
    if FIXED:
        database.execute("CREATE INDEX orders_by_customer ON orders (customer)")
    database.execute("UPDATE customers SET spent = (SELECT sum(cents) FROM orders WHERE customer = customers.id)")
    database.commit()


def fetch_rate(currency: str) -> str:
    time.sleep(0.3)
    return currency


@jobtrace.span("fetch exchange rates")
def fetch_exchange_rates() -> None:
    # With one worker, requests that could overlap stand in line.
    with ThreadPoolExecutor(max_workers=len(CURRENCIES) if FIXED else 1) as pool:
        list(pool.map(fetch_rate, CURRENCIES))


@jobtrace.span("write statements")
def write_statements() -> None:
    # An interpreter for each region pays for start-up and imports each time.
    script = Path(__file__).with_name("statement.py")
    for regions in [REGIONS] if FIXED else [(region,) for region in REGIONS]:
        subprocess.run([sys.executable, script, DATABASE, *regions], check=True)


def back_up_catalog(has_lock: threading.Event) -> None:
    with catalog_lock:
        has_lock.set()
        # Only taking the snapshot needs the lock, not uploading it.
        time.sleep(0.05 if FIXED else 1.2)


@jobtrace.span("publish")
def publish() -> None:
    has_lock = threading.Event()
    threading.Thread(target=back_up_catalog, args=(has_lock,), daemon=True).start()
    has_lock.wait()
    with catalog_lock:
        Path("catalog.txt").write_text("\n".join(sorted(path.name for path in Path().glob("*.eml"))))


def main() -> None:
    os.chdir(sys.argv[1])
    with closing(sqlite3.connect(DATABASE)) as database:
        load_orders(database)
        total_by_customer(database)
    fetch_exchange_rates()
    write_statements()
    publish()


if __name__ == "__main__":
    main()
