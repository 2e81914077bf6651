"""Whether loading takes time and memory in proportion to the rows.

    python benchmarks/loading.py SCRATCH_FOLDER

The files are made once, and take 4 GB. Each load is in a process of its own.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import evoquant

BARS, SYMBOLS = 4000, (500, 5000)
FORMS = ("bars.parquet", "bars.csv", "folder")


def table(symbols: int, stamps: pd.DatetimeIndex) -> pd.DataFrame:
    random = np.random.default_rng(0)
    close = 50 * np.exp(random.normal(0, 0.01, (len(stamps), symbols)).cumsum(axis=0)).ravel()
    prices = {"open": close, "high": close * 1.01, "low": close * 0.99, "close": close}
    keys = {
        "timestamp": stamps.repeat(symbols),
        "symbol": np.tile([f"S{n:04d}" for n in range(symbols)], len(stamps)),
    }
    rounded = {name: values.round(4) for name, values in prices.items()}
    return pd.DataFrame(keys | rounded | {"volume": random.integers(10**6, size=len(close))})


def write(folder: Path, symbols: int) -> None:
    rows = table(symbols, pd.bdate_range("2005-01-03", periods=BARS))
    (folder / "folder").mkdir(parents=True, exist_ok=True)
    dated = rows.astype({"timestamp": "date32[pyarrow]"})
    csv.write_csv(pa.Table.from_pandas(dated), folder / "bars.csv")
    for symbol, own in dated.groupby("symbol"):
        bare = pa.Table.from_pandas(own.drop(columns="symbol"), preserve_index=False)
        csv.write_csv(bare, folder / f"folder/{symbol}.csv")
    rows.to_parquet(folder / "bars.parquet")


def write_mix(folder: Path, daily: Path) -> None:
    folder.mkdir(exist_ok=True)
    pd.read_parquet(daily).to_parquet(folder / "daily.parquet")
    table(1, pd.date_range("2020-01-01", periods=350_000, freq="min")).assign(
        symbol="MINUTES"
    ).to_parquet(folder / "minutes.parquet")


def measure(path: Path) -> tuple[float, float, str]:
    """Seconds, the gigabytes by which the peak grew, and what came of it."""
    load = evoquant.load
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    try:
        outcome = repr(load(path))
    except evoquant.EvoQuantError as error:
        outcome = str(error)
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return time.perf_counter() - start, grown * 1024 / 1e9, outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    scratch = parser.parse_args().scratch
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as apart:
        for symbols in SYMBOLS:
            if not (scratch / f"{symbols}/bars.parquet").exists():
                apart.submit(write, scratch / str(symbols), symbols).result()
        for form in FORMS:
            small, large = (
                apart.submit(measure, scratch / f"{n}/{form}").result() for n in SYMBOLS
            )
            print(
                f"{form}: {small[0]:.1f} s and {small[1]:.2f} GB, then {large[0]:.1f} s "
                f"({large[0] / small[0]:.1f} times) and {large[1]:.2f} GB "
                f"({large[1] / small[1]:.1f} times). {large[2]}",
                flush=True,
            )
        apart.submit(write_mix, scratch / "mix", scratch / f"{SYMBOLS[0]}/bars.parquet").result()
        print(
            "mix: {:.1f} s and {:.2f} GB. {}".format(
                *apart.submit(measure, scratch / "mix").result()
            )
        )


if __name__ == "__main__":
    main()
