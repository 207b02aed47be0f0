import pandas as pd
from stages import stage


@stage
def load(path):
    sales = pd.read_csv(path).drop_duplicates()
    return sales.assign(value=sales["crates"] * sales["price"])


@stage
def flag(sales):
    usual = sales.groupby(["product", "day"])["price"].transform("median")
    return sales.assign(odd=(sales["price"] / usual - 1).abs() > 0.7)


@stage
def write(sales):
    lines = sales.groupby(["trader", "product"]).agg(
        value=("value", "sum"), odd=("odd", "sum"), days=("day", "nunique")
    )
    lines.round(2).to_csv("lines.csv")
    sales.groupby("trader")["value"].sum().mul(0.025).round(2).to_json("dues.json")


if __name__ == "__main__":
    write(flag(load("sales.csv")))
