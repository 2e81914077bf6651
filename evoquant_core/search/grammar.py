"""The formulas that the search may build, and how to draw one at random."""

from collections import Counter
from copy import copy
from random import Random

from ..expr import CONDITION, OPERATORS, Expr, Operator, call, constant, parse, with_window
from ..protocol import Policy, Protocol
from ..terminals import leaves_of

SCALE_FREE = ("ts_ratio", "ts_zscore", "ts_rank", "pct_change")
"""Each relates a value to its own past, which frees it of any unit."""

_POINTLESS_TWICE = frozenset({"abs", "sign", "cs_rank", "cs_zscore", "cs_demean", "sector_neutral"})
_ZERO = constant(0)
_TRIES = 4


def unsigned(expr: Expr) -> Expr:
    """Scoring chooses the sign, so a formula and its negation are one candidate."""
    return expr.args[0] if expr.op is OPERATORS["neg"] else expr


class Grammar:
    """With every terminal and composite operator of the protocol, until put `under` a policy."""

    def __init__(self, protocol: Protocol) -> None:
        self.leaves = leaves_of(protocol)
        self.family_of = {t.name: t.family for t in protocol.vocabulary.terminals}
        self.templates = protocol.vocabulary.composites
        self.operators = {name: OPERATORS[name] for name in protocol.vocabulary.operators}
        self.windows = protocol.operators.windows
        self._max_nodes = protocol.search.max_nodes
        self._valued = [op for op in self.operators.values() if op.name != "gt"]
        self._scale_free = [op for op in self._valued if op.name in SCALE_FREE]
        self._adopt(Policy())

    def under(self, policy: Policy) -> "Grammar":
        own = copy(self)
        own._adopt(policy)
        return own

    def _adopt(self, policy: Policy) -> None:
        self._policy = policy
        self.tickets = [
            leaf for name, leaf in self.leaves.items() for _ in range(policy.of(name).budget)
        ]
        """Each leaf, as many times as its budget."""
        self._kin: dict[str, list[Expr]] = {}
        for leaf in self.tickets:
            self._kin.setdefault(self.family_of[leaf.text], []).append(leaf)
        self.families = list(self._kin)
        self.composites = [name for name in self.templates if policy.of(name).budget]

    def parse(self, text: str) -> Expr:
        return parse(text, self.leaves)

    def family(self, expr: Expr) -> str:
        """The family of most of its leaves; of the first, in a tie."""
        families = Counter(self.family_of.get(name, "custom") for name in expr.leaves())
        return families.most_common(1)[0][0]

    def admits(self, expr: Expr) -> bool:
        """Free of units, within the size limit, and with no part that says nothing."""
        return (
            expr.unit_warning is None
            and expr.unit != CONDITION
            and expr.size <= self._max_nodes
            and self._policy.allows(expr.leaves())
            and all(map(self._sound, expr.walk()))
        )

    def can_hold(self, part: Expr) -> bool:
        """Whether a formula may have this as a part. Its unit may be anything but a condition."""
        names = self.leaves.keys() >= set(part.leaves())
        return (
            names
            and not part.fault
            and part.unit != CONDITION
            and all(map(self._sound, part.walk()))
        )

    def random_formula(self, random: Random, family: str | None = None) -> Expr:
        """One to three operators on a leaf, made free of units."""
        return unsigned(self.freed(random, self.grow(random, random.randint(1, 3), family)))

    def compose(self, name: str, expr: Expr, window: int) -> Expr:
        """An operator of one value and a window. A composite one is written out in full."""
        if template := self.templates.get(name):
            return parse(with_window(template, window), {"x": expr})
        return call(name, [expr], [window])

    def random_leaf(self, random: Random, family: str | None = None) -> Expr:
        return random.choice(self._kin[family or random.choice(self.families)])

    def grow(self, random: Random, operators: int, family: str | None = None) -> Expr:
        """A leaf of the family under some operators. Its unit may be anything."""
        expr = self.random_leaf(random, family)
        for _ in range(operators):
            expr = self.wrap(random, expr)
        return expr

    def wrap(self, random: Random, expr: Expr) -> Expr:
        """`expr` under one more operator, or as it is if none that was tried fits."""
        for _ in range(_TRIES if self._valued else 0):
            op = random.choice([*self._valued, *self.composites])
            if isinstance(op, Operator):
                wrapped = self.apply(random, op, self._arguments(random, op, expr))
            else:
                wrapped = self.compose(str(op), expr, random.choice(self.windows))
            if wrapped.fault is None and self._sound(wrapped):
                return wrapped
        return expr

    def apply(self, random: Random, op: Operator, args: list[Expr]) -> Expr:
        return call(op.name, args, [random.choice(self.windows) for _ in op.literals])

    def with_peer(self, random: Random, node: Expr) -> Expr:
        """The same call, of any operator that takes as many values and numbers."""
        assert node.op is not None
        shape = (len(node.args), node.op.literals)
        peers = [op for op in self._valued if (len(op.inputs), op.literals) == shape]
        return call(random.choice(peers or [node.op]).name, node.args, node.literals)

    def freed(self, random: Random, expr: Expr) -> Expr:
        """`expr`, relative to its own past if it cannot be compared across assets as it is."""
        if expr.unit.comparable or not self._scale_free:
            return expr
        return self.apply(random, random.choice(self._scale_free), [expr])

    def _arguments(self, random: Random, op: Operator, expr: Expr) -> list[Expr]:
        if len(op.inputs) == 1:
            return [expr]
        other = self.grow(random, operators=int(random.random() < 0.3))
        if op.name != "where":
            return random.sample([expr, other], 2)
        sides = random.sample([other, _ZERO], 2)
        return [call("gt", sides), expr, random.choice([_ZERO, self.random_leaf(random)])]

    def _sound(self, node: Expr) -> bool:
        if node.op is None:
            return True
        return not (
            node.op.name not in self.operators
            or node.unit.kind == "log"
            or len(set(node.args)) < len(node.args)
            or (node.op.name in _POINTLESS_TWICE and node.args[0].op is node.op)
        )
