"""Writes a made-up market to the current folder, for the tutorial.

python examples/market.py

One effect is real: a stock whose volume is high for its last 60 days does a little better the next
day. All else is noise. latest.csv has the month after prices.csv, and a week that both have.
"""

import numpy as np
import pandas as pd

days, symbols = pd.bdate_range("2017-01-02", "2024-01-31"), [f"S{n:03d}" for n in range(80)]
random = np.random.default_rng(0)


def noise(scale: float) -> pd.DataFrame:
    return pd.DataFrame(random.normal(0, scale, (len(days), len(symbols))), days, symbols)


volume = (1e6 * np.exp(noise(1.5).ewm(span=40).mean() + noise(0.1))).round()
busy = (volume / volume.rolling(60).mean() - 1).shift().fillna(0)
market = random.normal(0.0003, 0.01, (len(days), 1))
close = 50 * (1 + market + noise(0.02) + 0.0025 * busy).cumprod()
opening = close.shift().fillna(50) * (1 + noise(0.003))
fields = {
    "Open": opening,
    "High": np.maximum(opening, close) * (1 + noise(0.005).abs()),
    "Low": np.minimum(opening, close) * (1 - noise(0.005).abs()),
    "Close": close,
    "Volume": volume,
}
bars = pd.DataFrame({name: x.stack() for name, x in fields.items()}).round(3)
bars = bars.rename_axis(["Date", "Ticker"])
bars.loc[:"2023-12-31"].to_csv("prices.csv")
bars.loc["2023-12-25":].to_csv("latest.csv")
joined = ["2017-01-01"] * 70 + ["2019-01-01"] * 10
pd.DataFrame({"symbol": symbols, "start": joined, "end": ""}).to_csv("members.csv", index=False)
print("Wrote prices.csv, members.csv and latest.csv.")
