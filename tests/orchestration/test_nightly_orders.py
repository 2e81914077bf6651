"""Nights that write orders, under `evoquant serve`."""

import html
import os
import socket
import subprocess
from contextlib import suppress

import pandas as pd
import psutil
import pytest

from evoquant_core.executor import InProcess
from evoquant_core.study.run.cycle import run_cycle
from live.markets import bars, lately
from orchestration.prefect_api import Prefect
from support import BRIEF, EVOQUANT, new_study

SIZE = {"task.max_cycles": 1, "search.population": 12, "search.generations": 1, "pool.size": 0}


@pytest.mark.service
def test_a_night_writes_orders_only_on_fresh_bars_and_holdings(planted, tmp_path):
    prices = lately(planted.prices)
    days = sorted(set(prices["timestamp"]))
    settings = BRIEF | SIZE | {"alpha.models": "ridge"}
    study = new_study(tmp_path / "studies/one", bars(prices, stop=-5), settings)
    run_cycle(study, InProcess())
    bars(prices, -10).to_csv(tmp_path / "latest.csv", index=False)
    for name in ("held.csv", "old.csv"):
        (tmp_path / name).write_text("Symbol,Quantity\nCASH,1000000\n")
    os.utime(tmp_path / "old.csv", (0, days[-2].timestamp()))
    quoted = 2 * bars(prices, -1).set_index("symbol")["close"].rename("price").round(2)
    quoted.to_csv(tmp_path / "quotes.csv")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [EVOQUANT, "serve", "--port", str(port), "--workers", "1"]
    given = {"study": "one", "holdings": "held.csv", "mandate": ["orders.max_turnover=0.2"]}

    server = psutil.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE)
    try:
        assert any(line.startswith(b"Open http://127.0.0.1") for line in server.stdout)
        password = (tmp_path / ".evoquant/password").read_text().strip()
        prefect = Prefect(f"http://127.0.0.1:{port}", password)
        late = prefect.start("orders", **given).ends("Failed")
        night = prefect.start("nightly", data="latest.csv", prices="quotes.csv", **given).ends()
        pages = [run.artifacts().get("one-orders") for run in prefect.runs("orders")]
        repeated = prefect.start("nightly", **given).ends("Failed")
        old = prefect.start("orders", study="one", holdings="old.csv", again=True).ends("Failed")
        server.terminate()
        server.wait(60)
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in [*server.children(recursive=True), server]:
                process.kill()

    assert "The data is stale: the newest bar is of" in late
    assert f"Orders at the close of {days[-1]:%Y-%m-%d}" in night
    assert "has had its orders" in repeated
    assert "The holdings are stale" in old
    (file,) = (tmp_path / "studies/one/vault/orders").iterdir()
    orders = pd.read_csv(file)
    assert 190_000 < orders["value"].sum() <= 200_000
    assert orders["price"].tolist() == pytest.approx(quoted[orders["symbol"]].tolist())
    (page,) = map(html.unescape, filter(None, pages))
    assert "orders.max_turnover" in page
    assert not [symbol for symbol in orders["symbol"] if symbol in page]
