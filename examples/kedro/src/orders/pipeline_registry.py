from collections import Counter

from kedro.pipeline import Node, Pipeline


def total_by_customer(orders):
    totals = Counter()
    for order in orders:
        totals[order["customer"]] += order["cents"]
    return totals


def report(totals):
    print("Best customer:", totals.most_common(1)[0][0])


def register_pipelines():
    nodes = [Node(total_by_customer, "orders", "totals", name="total"), Node(report, "totals", None, name="report")]
    return {"__default__": Pipeline(nodes)}
