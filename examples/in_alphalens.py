"""The rank IC of each exported factor, by alphalens-reloaded.

evoquant export my-study --out values.parquet
python examples/in_alphalens.py values.parquet
"""

import sys

import pandas as pd
from alphalens import performance, utils

table = pd.read_parquet(sys.argv[1])
prices = table["price"].unstack()
sectors = table.get("sector")

for name in table.filter(regex="^f-"):
    data = utils.get_clean_factor_and_forward_returns(
        table[name].dropna(), prices, sectors, periods=(1, 5, 10), filter_zscore=None
    )
    print(name, performance.factor_information_coefficient(data).mean().to_dict())
