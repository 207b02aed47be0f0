"""Screen direct debit mandates and write the collection file."""

import subprocess
import sys
from xml.etree import ElementTree

import accounts
import streams


def screen():
    mandates = accounts.normalised(streams.rows("mandates.csv.gz"))
    with open("valid.csv", "w") as file:
        for account, cents, valid in accounts.screened(mandates, chunk=1000):
            if valid:
                file.write(f"{account},{cents}\n")


def main():
    subprocess.run([sys.executable, __file__, "screen"], check=True)
    root = ElementTree.Element("collection")
    for line in subprocess.check_output(["sort", "-u", "valid.csv"], text=True).splitlines():
        account, cents = line.split(",")
        ElementTree.SubElement(root, "debit", account=account, cents=cents)
    ElementTree.ElementTree(root).write("collection.xml")
    print(len(root), "debits")


if __name__ == "__main__":
    screen() if sys.argv[1:] == ["screen"] else main()
