"""Price the winter's call-out shifts and send them to the payroll bureau."""

import asyncio

import pandas as pd
from bureau import Bureau


def price(shifts, rates):
    night = (shifts["start"] < 6) | (shifts["start"] >= 22)
    pay = shifts["hours"] * (shifts["driver"] % 12).map(rates) * (1 + 0.5 * night)
    return pay.groupby(shifts["driver"]).sum().round(2)


async def main():
    bureau = Bureau()
    shifts, rates = await asyncio.gather(asyncio.to_thread(pd.read_csv, "shifts.csv"), asyncio.to_thread(bureau.rates))
    pay = price(shifts, rates)
    await asyncio.to_thread(bureau.submit, "winter", pay.to_csv())
    print(len(pay), "drivers", round(pay.sum()))


if __name__ == "__main__":
    asyncio.run(main())
