"""The engine benchmark's operators in KunQuant, which compiles each formula to C++.

It has no scoring, so that is NumPy's. Its windows need every value, where ours need half.
"""

from functools import cache, partial
from pathlib import Path

import numpy as np
from KunQuant import ops
from KunQuant.Driver import KunCompilerConfig
from KunQuant.jit import cfake
from KunQuant.Op import Builder, Input, Output, Rank
from KunQuant.runner import KunRunner
from KunQuant.Stage import Function
from numpy._core._multiarray_umath import __cpu_features__
from numpy_peer import Numpy

from evoquant_core.expr import identify


class ZScore(ops.GenericCrossSectionalOp):
    def __init__(self, x) -> None:
        super().__init__([x], None)

    def generate_head(self) -> str:
        return ""

    def generate_body(self) -> str:
        return """
        double n = 0, sum = 0, squares = 0;
        for (size_t i = 0; i < num_stocks; i++)
            if (input_0[i] == input_0[i]) { n += 1; sum += input_0[i]; }
        double mean = sum / n;
        for (size_t i = 0; i < num_stocks; i++)
            if (input_0[i] == input_0[i]) squares += (input_0[i] - mean) * (input_0[i] - mean);
        double scale = __builtin_sqrt((n - 1) / squares);
        for (size_t i = 0; i < num_stocks; i++) output_0[i] = (input_0[i] - mean) * scale;
        """


OPERATORS = {
    "add": ops.Add,
    "sub": ops.Sub,
    "mul": ops.Mul,
    "div": ops.Div,
    "neg": lambda x: x * -1.0,
    "abs": ops.Abs,
    "sign": ops.Sign,
    "log": lambda x: ops.Log(ops.Abs(x)),
    "delay": ops.BackRef,
    "delta": lambda x, w: x - ops.BackRef(x, w),
    "ts_sum": ops.WindowedSum,
    "ts_mean": ops.WindowedAvg,
    "ts_min": ops.WindowedMin,
    "ts_max": ops.WindowedMax,
    "ts_std": ops.WindowedStddev,
    "ts_corr": lambda x, y, w: ops.WindowedCorrelation(x, w, y),
    "ts_rank": lambda x, w: ops.TsRank(x, w) / float(w),
    "decay_linear": ops.DecayLinear,
    "cs_rank": Rank,
    "cs_zscore": ZScore,
}


class KunQuant(Numpy):
    """Compiles the formulas at once, unless `folder` has them from an earlier run."""

    def __init__(self, fields, labels, formulas, folder: Path) -> None:
        super().__init__(fields, labels)
        self._executor = KunRunner.createSingleThreadExecutor()
        self._library = cache(partial(_library, folder=folder))
        for expr in formulas:
            self._library(expr)
        self._out = {"out": np.empty_like(labels)}

    def evaluate(self, expr):
        module = self._library(expr).getModule("formula")
        inputs = {name: self._fields[name] for name in expr.leaves()}
        KunRunner.runGraph(self._executor, module, inputs, 0, len(self._labels), self._out)
        return self._out["out"]


def _library(expr, folder: Path):
    name = identify(expr.text).replace("-", "_")
    if not (path := folder / name / f"{name}.so").exists():
        builder = Builder()
        with builder:
            Output(_graph(expr, {leaf: Input(leaf) for leaf in set(expr.leaves())}), "out")
        lanes = 16 if __cpu_features__.get("AVX512F") else None
        config = KunCompilerConfig(blocking_len=lanes, input_layout="TS", output_layout="TS")
        job = [("formula", Function(builder.ops), config)]
        cfake.compileit(job, name, cfake.CppCompilerConfig(), str(folder), True, load=False)
    return KunRunner.Library.load(str(path))


def _graph(expr, inputs):
    if expr.op is None:
        return inputs[expr.text]
    return OPERATORS[expr.op.name](*(_graph(arg, inputs) for arg in expr.args), *expr.literals)
