"""The engine benchmark's operators in py-alpha-lib, which is written in Rust.

It works in float64, on one asset's history after another. It has no scoring, so that is NumPy's.
It needs Python 3.12, so this file runs as a process of its own, and answers on its standard output.
"""

import os

os.environ["RAYON_NUM_THREADS"] = "1"

import pickle
import sys
import warnings
from importlib.metadata import version

import alpha
import numpy as np
from numpy_peer import Numpy

OPERATORS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "abs": np.abs,
    "sign": np.sign,
    "log": lambda x: np.log(np.abs(x)),
    "delay": alpha.REF,
    "delta": lambda x, w: x - alpha.REF(x, w),
    "ts_sum": alpha.SUM,
    "ts_mean": alpha.MA,
    "ts_min": alpha.LLV,
    "ts_max": alpha.HHV,
    "ts_std": alpha.STDDEV,
    "ts_corr": alpha.CORR2,
    "ts_rank": lambda x, w: alpha.RANK(x, w) / w,
    "decay_linear": alpha.LWMA,
    "cs_rank": alpha.CC_RANK,
    "cs_zscore": alpha.CC_ZSCORE,
}
_MAY_BE_INFINITE = {"div", "log"}


class AlphaLib(Numpy):
    def __init__(self, fields, labels) -> None:
        super().__init__({name: x.T.astype(float).ravel() for name, x in fields.items()}, labels)
        alpha.set_ctx(groups=labels.shape[1], flags=alpha.FLAG_STRICTLY_CYCLE)

    def evaluate(self, tree):
        """A field's name, or an operator's name with its arguments and its literals."""
        if isinstance(tree, str):
            return self._fields[tree]
        name, arguments, literals = tree
        result = OPERATORS[name](*map(self.evaluate, arguments), *literals)
        if name in _MAY_BE_INFINITE:
            result[np.isinf(result)] = np.nan
        return result

    def score(self, values):
        return super().score(np.ascontiguousarray(self._by_bar(values), np.float32))

    def matrix(self, tree):
        return self._by_bar(self.evaluate(tree))

    def _by_bar(self, values):
        return values.reshape(self._labels.shape[::-1]).T


def main() -> None:
    warnings.simplefilter("ignore")  # it divides by 0
    peer, answer = AlphaLib(*pickle.load(sys.stdin.buffer)), version("py-alpha-lib")
    while True:
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.flush()
        if not sys.stdin.buffer.peek(1):
            return
        method, tree = pickle.load(sys.stdin.buffer)
        answer = getattr(peer, method)(tree)


if __name__ == "__main__":
    main()
