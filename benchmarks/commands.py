"""How soon the quick commands answer, warm.

python benchmarks/commands.py STUDY PRICES
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

RUNS = 7


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("prices")
    options, rest = parser.parse_known_args()
    evaluate = ["eval", "cs_rank(ts_mean(returns, 5))", "--data", options.prices, *rest]
    for arguments in (["--help"], ["status", options.study], evaluate):
        command, times = [Path(sys.executable).with_name("evoquant"), *arguments], []
        for _ in range(1 + RUNS):
            started = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            times.append(time.perf_counter() - started)
        print(f"{arguments[0]:8}{statistics.median(times[1:]):.2f} s")


if __name__ == "__main__":
    main()
