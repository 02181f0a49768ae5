"""Measure foldin beside its peers, in one run on the same cores, and print the ratios."""

import argparse
import platform

from benchmarks import commands, needles, service, sgd
from benchmarks.datasets import SIZES
from core.kernel import CORES


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parts = ["sgd", "commands", "filter", "service", *service.STORES]
    parser.add_argument("--only", choices=parts, help="one part, or the service on one store")
    parser.add_argument("--size", choices=SIZES, default="medium", help="(default: medium)")
    parser.add_argument("--seconds", type=int, default=10, help="of each load (default: 10)")
    parser.add_argument("--no-surprise", action="store_true", help="leave out the slowest peer")
    options = parser.parse_args()

    size = SIZES[options.size]
    print(f"{size}; {CORES} cores, {platform.machine()}, Python {platform.python_version()}")
    if options.only in (None, "sgd"):
        sgd.compare(size, with_surprise=not options.no_surprise)
    if options.only in (None, "commands"):
        commands.compare(size, with_surprise=not options.no_surprise)
    if options.only in (None, "filter"):
        needles.measure()
    if options.only in (None, "service", *service.STORES):
        stores = [options.only] if options.only in service.STORES else service.STORES
        service.compare(size, stores, options.seconds)


main()
