"""A monthly market with a planted interaction, and scripts that stand in for the agents' model."""

import re

import numpy as np
import pandas as pd

from support import new_study

TRAITS = ("cheap", "buzz", "debt", "quality", "noise_a", "noise_b")
INTERACTION = "mul(cs_rank(cheap), cs_rank(quality))"
WHY = "Each of these says more about next month when the other is high as well."


def monthly_market(strength=0.06, seed=0, assets=60, months=150):
    """Next month's return rises with the product of the ranks of `cheap` and `quality`."""
    random = np.random.default_rng(seed)
    traits = random.normal(size=(len(TRAITS), months, assets))
    for month in range(1, months):
        traits[:, month] = 0.8 * traits[:, month - 1] + 0.6 * traits[:, month]
    ranks = dict(zip(TRAITS, (traits.argsort().argsort() + 1) / assets, strict=True))
    edge = strength * (ranks["cheap"] * ranks["quality"] - 0.25)
    returns = random.normal(0, 0.05, (months, assets)) + np.vstack([0 * edge[0], edge[:-1]])
    index = pd.MultiIndex.from_product(
        [pd.date_range("2000-01-31", periods=months, freq="ME"), range(assets)],
        names=["timestamp", "symbol"],
    )
    columns = dict(zip(TRAITS, traits, strict=True)) | {"close": np.cumprod(1 + returns, axis=0)}
    table = pd.DataFrame({name: x.ravel() for name, x in columns.items()}, index).reset_index()
    return table.assign(symbol="TICK" + table["symbol"].astype(str))


def agents_study(folder, prices, server, **overrides):
    settings = {"search.population": 2, "search.generations": 1, **server.settings}
    settings |= {key.replace("__", "."): value for key, value in overrides.items()}
    return new_study(folder, prices, settings, preset="seads-monthly")


def seeds(*variables, tier="simple"):
    return {
        "seeds": [{"theme": "A theme.", "variables": v.split(), "tier": tier} for v in variables]
    }


def specification(formula, sign="positive", **changes):
    said = {"name": "joint_rank", "category": "value", "rationale": WHY}
    return said | {"formula": formula, "expected_sign": sign} | changes


def alignment(quotation=None):
    said = {"quotation": quotation or "", "objection": "It is not that." * bool(quotation)}
    return {"trace": ["It ranks, then multiplies."], "aligned": quotation is None} | said


def product(*variables):
    return " * ".join(f"cs_rank({name})" for name in variables)


def section(prompt, title):
    return re.search(rf"^{title}.*\n((?:.+\n)*)", prompt, re.MULTILINE)[1]


def multiply_the_seed(prompt):
    return specification(product(*re.search(r"^Variables: (.*)", prompt, re.M)[1].split(", ")))


def swap_a_variable(prompt):
    """Keeps `cheap`, beside the first trait that memory has not seen. It knows nothing else."""
    tried = section(prompt, "PAST ATTEMPTS")
    return specification(product("cheap", next((x for x in TRAITS if x not in tried), "noise_b")))


def script(server, *plan):
    """A team that plans the same seeds every round, and does as it is asked."""
    server.says("Agenda", seeds(*plan))
    server.says("Specification", multiply_the_seed)
    server.says("Mutation", swap_a_variable)
    server.says("Alignment", alignment())
    server.says("Reflection", {"lessons": ["Try another partner for cheap."]})


def asked(server, schema):
    requests = (r for r in server.requests if r["response_format"]["json_schema"]["name"] == schema)
    return [request["messages"][0]["content"] for request in requests]
