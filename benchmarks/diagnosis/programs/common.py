"""Each program is a function, named on the command line. None makes a span of its own."""

import os
import sys


def planted(cause):
    return cause in os.environ["PLANTED"].split()


def crunch(millions):
    total = 0
    for number in range(int(millions * 1e6)):
        total += number * number % 7
    return total


def main(programs):
    programs[sys.argv[1]](*sys.argv[2:])
