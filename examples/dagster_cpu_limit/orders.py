"""Six small ops. Their own work takes well under a second, and nothing here knows about jobtrace."""

import random
import statistics

import dagster as dg


@dg.op
def extract() -> list[dict]:
    chance = random.Random(1)
    return [{"customer": chance.randrange(500), "cents": chance.randrange(-500, 20_000)} for _ in range(20_000)]


@dg.op
def validate(orders: list[dict]) -> list[dict]:
    return [order for order in orders if order["cents"] > 0]


@dg.op
def add_tax(orders: list[dict]) -> list[dict]:
    return [{**order, "cents": round(order["cents"] * 1.2)} for order in orders]


@dg.op
def total_by_customer(orders: list[dict]) -> dict[int, int]:
    totals: dict[int, int] = {}
    for order in orders:
        totals[order["customer"]] = totals.get(order["customer"], 0) + order["cents"]
    return totals


@dg.op
def summarise(totals: dict[int, int]) -> str:
    return f"{len(totals)} customers, who spent a median of {statistics.median(totals.values()) / 100:.2f}"


@dg.op
def publish(context: dg.OpExecutionContext, summary: str) -> None:
    context.log.info(summary)


@dg.job
def nightly_orders():
    publish(summarise(total_by_customer(add_tax(validate(extract())))))
