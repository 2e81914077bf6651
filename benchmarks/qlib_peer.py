"""The pyqlib side of `alpha158.py`, run by the Python that has pyqlib.

    python qlib_peer.py DATA QUESTIONS.json ANSWERS.parquet

A question maps column names to formulas. With `"alpha158": true`, Qlib's own set is added.
"""

import json
import sys
from pathlib import Path

import qlib
from qlib.contrib.data.loader import Alpha158DL
from qlib.data import D


def main(folder: str, questions: str, answers: str) -> None:
    asked = json.loads(Path(questions).read_text())
    formulas = asked["formulas"]
    if asked["alpha158"]:
        texts, names = Alpha158DL.get_feature_config()
        formulas |= dict(zip(names, texts, strict=True))
    qlib.init(provider_uri=folder, kernels=1, logging_level="ERROR")
    table = D.features(D.instruments("all"), list(formulas.values()))
    table.columns = list(formulas)
    table.attrs = {"version": qlib.__version__, "formulas": formulas}
    table.rename_axis(["symbol", "timestamp"]).to_parquet(answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
