"""The real world's best trial among the null worlds' bests, as SVG. It holds no user's text."""

from collections import Counter
from collections.abc import Iterator

from ...discovery.records import CycleRecord
from . import scales
from .layout import selection_p

_WIDTH, _MARGIN, _DOT = 680, 40, 12
_TALLEST = 120
_REAL, _NULL, _INK = "#c2410c", "#64748b", "#1e293b"


def real_against_nulls(record: CycleRecord) -> str | None:
    nulls = [best for best in record.null_bests if best is not None]
    if record.best_ir is None or not nulls:
        return None
    ticks = scales.ticks(min(*nulls, record.best_ir), max(*nulls, record.best_ir))

    def x(ir: float) -> float:
        return _MARGIN + (ir - ticks[0]) / (ticks[-1] - ticks[0]) * (_WIDTH - 2 * _MARGIN)

    stacks: Counter[int] = Counter()
    dots = []
    for best in sorted(nulls):
        column = round(x(best) / _DOT)
        dots.append((x(best), stacks[column]))
        stacks[column] += 1
    rise = min(_DOT, _TALLEST / max(stacks.values()))
    axis = 90 + rise * max(stacks.values())

    def shapes() -> Iterator[str]:
        yield f'<rect width="{_WIDTH}" height="{axis + 50:.0f}" rx="8" fill="white"/>'
        yield _text(
            _MARGIN, 26, f"Grey: the best trial of each of {len(nulls)} null worlds", "start"
        )
        yield _line(_MARGIN, axis, _WIDTH - _MARGIN, axis, _NULL)
        for tick in ticks:
            yield _line(x(tick), axis, x(tick), axis + 4, _NULL)
            yield _text(x(tick), axis + 19, f"{tick:g}", "middle")
        yield _text(_WIDTH / 2, axis + 39, "Net IR on the development period", "middle")
        for place, height in dots:
            y = axis - 8 - rise * height
            yield f'<circle cx="{place:.1f}" cy="{y:.1f}" r="5" fill="{_NULL}" opacity="0.8"/>'
        real = x(record.best_ir or 0)
        yield _line(real, 60, real, axis, _REAL, width=3)
        label = f"Real best {record.best_ir:.2f}, {selection_p(record)}"
        yield _text(real, 53, label, "end" if real > _WIDTH / 2 else "start", _REAL)

    size = f'width="{_WIDTH}" height="{axis + 50:.0f}" font-family="sans-serif" font-size="13"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(shapes())}</svg>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: int = 1) -> str:
    path = f"M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}"
    return f'<path d="{path}" stroke="{colour}" stroke-width="{width}"/>'


def _text(x: float, y: float, words: str, anchor: str, colour: str = _INK) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'
