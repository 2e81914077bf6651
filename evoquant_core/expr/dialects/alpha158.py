"""Qlib's Alpha158: 9 shapes of a bar, 4 prices over the close, and 29 statistics at 5 windows."""

WINDOWS = (5, 10, 20, 30, 60)


def alpha158(*, unit_free: bool = False) -> dict[str, str]:
    """Qlib's names, in its order, to formulas in its dialect.

    The five `CORR` formulas take `Log($volume+1)`, which depends on the level of a share count.
    `unit_free` leaves out the 1, so that they skip a bar with no volume and a study can admit them.
    """
    prices = {f"{name.upper()}0": f"${name}/$close" for name in ("open", "high", "low", "vwap")}
    families = _trend() | _position() | _correlation(unit_free) | _direction() | _volume()
    rolling = {f"{name}{n}": text.format(n=n) for name, text in families.items() for n in WINDOWS}
    return _candle() | prices | rolling


def _over(top: str, bottom: str) -> str:
    return f"{top}/({bottom}+1e-12)"


def _candle() -> dict[str, str]:
    """Each part of the bar against the open, and again against the range."""
    parts = {
        "KMID": "($close-$open)",
        "KLEN": "($high-$low)",
        "KUP": "($high-Greater($open, $close))",
        "KLOW": "(Less($open, $close)-$low)",
        "KSFT": "(2*$close-$high-$low)",
    }
    shapes = {name: f"{parts[name]}/$open" for name in ("KMID", "KLEN")}
    for name, part in parts.items():
        if name != "KLEN":
            shapes |= {name: f"{part}/$open", f"{name}2": _over(part, "$high-$low")}
    return shapes


def _rolled(operator: str, *args: str) -> str:
    return f"{operator}({', '.join(args)}, {{n}})"


def _trend() -> dict[str, str]:
    operators = {"ROC": "Ref", "MA": "Mean", "STD": "Std", "BETA": "Slope"}
    return {
        **{name: f"{_rolled(operator, '$close')}/$close" for name, operator in operators.items()},
        "RSQR": _rolled("Rsquare", "$close"),
        "RESI": f"{_rolled('Resi', '$close')}/$close",
    }


def _position() -> dict[str, str]:
    top, bottom = _rolled("Max", "$high"), _rolled("Min", "$low")
    peak, trough = _rolled("IdxMax", "$high"), _rolled("IdxMin", "$low")
    levels = {"MAX": top, "MIN": bottom}
    levels |= {name: f"Quantile($close, {{n}}, {q})" for name, q in (("QTLU", 0.8), ("QTLD", 0.2))}
    places = {"IMAX": peak, "IMIN": trough, "IMXD": f"({peak}-{trough})"}
    return {
        **{name: f"{level}/$close" for name, level in levels.items()},
        "RANK": _rolled("Rank", "$close"),
        "RSV": _over(f"($close-{bottom})", f"{top}-{bottom}"),
        **{name: place + "/{n}" for name, place in places.items()},
    }


def _growth(field: str) -> str:
    return f"{field}/Ref({field}, 1)"


def _correlation(unit_free: bool) -> dict[str, str]:
    return {
        "CORR": _rolled("Corr", "$close", "Log($volume)" if unit_free else "Log($volume+1)"),
        "CORD": _rolled("Corr", _growth("$close"), f"Log({_growth('$volume')}+1)"),
    }


def _direction() -> dict[str, str]:
    up, down = (_rolled("Mean", f"$close{sign}Ref($close, 1)") for sign in "><")
    return {"CNTP": up, "CNTN": down, "CNTD": f"{up}-{down}", **_strength("SUM", "$close")}


def _strength(stem: str, field: str) -> dict[str, str]:
    """The shares of all movement that were rises, that were falls, and their difference."""
    rise, fall = f"{field}-Ref({field}, 1)", f"Ref({field}, 1)-{field}"
    gains, losses = (_rolled("Sum", f"Greater({move}, 0)") for move in (rise, fall))
    parts = {"P": gains, "N": losses, "D": f"({gains}-{losses})"}
    return {stem + side: _over(x, _rolled("Sum", f"Abs({rise})")) for side, x in parts.items()}


def _volume() -> dict[str, str]:
    weighted = f"Abs({_growth('$close')}-1)*$volume"
    return {
        "VMA": _over(_rolled("Mean", "$volume"), "$volume"),
        "VSTD": _over(_rolled("Std", "$volume"), "$volume"),
        "WVMA": _over(_rolled("Std", weighted), _rolled("Mean", weighted)),
        **_strength("VSUM", "$volume"),
    }
