"""A long-only account with no borrowing. It decides at a close and trades at the next open."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask, Matrix
from .logic import Logic
from .prices import GONE, Prices

_TOUCH = 1e-6
"""A float32 price this near a level, relatively, has touched it."""
_DUST = 0.01
"""No position is opened with less than this part of its usual size."""


@dataclass(frozen=True)
class Readings:
    """What each close says of each asset."""

    member: Mask
    enter: Mask
    leave: Mask
    rank: Matrix | None


class Trade(NamedTuple):
    asset: int
    entry_bar: int
    entry_price: float
    exit_bar: int
    exit_price: float
    reason: str
    """`open` for one that is still held, and is valued at its last close."""
    net_return: float


@dataclass(frozen=True)
class Run:
    start: int
    returns: Floats
    """Of the account, from close to close, for each bar from `start`."""
    invested: Floats
    trades: list[Trade]
    weights: dict[int, float]
    """Of what is held at the end."""


@dataclass(slots=True)
class _Position:
    bar: int
    price: float
    stop: float
    target: float
    mark: float
    seen: int
    """The last bar with a close."""
    shares: float = 0
    paid: float = 0
    received: float = 0
    due: str | None = None
    """Why it is to be sold at the first open that allows it."""


def simulate(logic: Logic, readings: Readings, prices: Prices, start: int, cost: float) -> Run:
    """From cash at the close before `start`. `cost` is a share of every amount traded."""
    account = _Account(logic, readings, prices, cost)
    slots = np.maximum.accumulate(readings.member.sum(axis=1)).clip(1, logic.positions).tolist()
    equity, cash = [1.0], []
    for bar in range(start, len(prices.close)):
        wanted = account.decide(bar - 1, slots[bar - 1], elapsed=bar - start)
        account.sell_at_open(bar)
        if wanted:
            account.buy_at_open(bar, wanted, slots[bar - 1])
        account.follow(bar)
        equity.append(account.equity())
        cash.append(account.cash)
    curve = np.array(equity)
    weights = {asset: p.shares * p.mark / equity[-1] for asset, p in account.held.items()}
    trades = sorted(account.trades + account.unfinished(len(prices.close) - 1))
    return Run(start, curve[1:] / curve[:-1] - 1, 1 - np.array(cash) / curve[1:], trades, weights)


class _Account:
    def __init__(self, logic: Logic, readings: Readings, prices: Prices, cost: float) -> None:
        self._logic, self._readings, self._prices, self._cost = logic, readings, prices, cost
        self.cash = 1.0
        self.held: dict[int, _Position] = {}
        self.trades: list[Trade] = []

    def equity(self) -> float:
        return self.cash + sum([p.shares * p.mark for p in self.held.values()])

    def decide(self, bar: int, slots: int, elapsed: int) -> list[int]:
        """What to buy after this close, the best first."""
        self._review(bar)
        if not self._logic.rebalance:
            return self._choose_entries(bar, slots)
        return [] if elapsed % self._logic.rebalance else self._choose_book(bar, slots)

    def _review(self, bar: int) -> None:
        """Marks what this close says to sell."""
        longest = self._logic.max_hold or math.inf
        for asset, position in self.held.items():
            if position.due:
                continue
            if position.seen == bar and not self._readings.member[bar, asset]:
                position.due = "universe"
            elif self._readings.leave[bar, asset]:
                position.due = "exit"
            elif bar + 1 - position.bar >= longest:
                position.due = "max_hold"

    def _choose_entries(self, bar: int, slots: int) -> list[int]:
        free = slots - sum([not position.due for position in self.held.values()])
        if free <= 0:
            return []
        return [asset for asset in self._best_first(bar) if asset not in self.held][:free]

    def _choose_book(self, bar: int, slots: int) -> list[int]:
        book = self._best_first(bar)[:slots]
        for asset, position in self.held.items():
            position.due = None if asset in book else position.due or "rebalance"
        return book

    def _best_first(self, bar: int) -> list[int]:
        """Ties, and assets with no rank to go by, come in the order of their symbols."""
        assets, rank = self._readings.enter[bar].nonzero()[0], self._readings.rank
        if rank is not None:
            assets = assets[np.argsort(-rank[bar, assets], kind="stable")]
        best: list[int] = assets.tolist()
        return best

    def sell_at_open(self, bar: int) -> None:
        for asset, position in list(self.held.items()):
            if math.isnan(price := self._prices.open.item(bar, asset)):
                continue
            position.mark = price
            if reason := _level_reached(position, price, price) or position.due:
                position.due = reason
                if self._prices.sellable[bar, asset]:
                    self._sell_all(asset, bar, price, reason)

    def buy_at_open(self, bar: int, wanted: list[int], slots: int) -> None:
        """Each is brought to an equal share of the account, as far as cash and slots allow."""
        share = self.equity() / slots
        for asset in wanted:
            if (kept := self.held.get(asset)) and self._prices.sellable[bar, asset]:
                self._sell(kept, max(kept.shares - share / kept.mark, 0), kept.mark)
        for asset in wanted:
            if not self._prices.buyable[bar, asset]:
                continue
            if asset not in self.held and len(self.held) < slots and self.cash >= _DUST * share:
                self.held[asset] = self._opened(bar, self._prices.open.item(bar, asset))
            if position := self.held.get(asset):
                self._buy(position, min(max(share - position.shares * position.mark, 0), self.cash))

    def follow(self, bar: int) -> None:
        """From the open to the close."""
        prices = self._prices
        for asset, position in list(self.held.items()):
            if not math.isnan(close := prices.close.item(bar, asset)):
                position.mark, position.seen = close, bar
                if prices.sellable[bar, asset] and (prices.same_day or bar > position.bar):
                    self._sell_within(asset, bar, position)
            elif bar - position.seen >= GONE:
                self._sell_all(asset, bar, position.mark, "delisted")

    def _sell_within(self, asset: int, bar: int, position: _Position) -> None:
        low, high = self._prices.low.item(bar, asset), self._prices.high.item(bar, asset)
        if reason := _level_reached(position, low, high):
            level = position.stop if reason == "stop_loss" else position.target
            self._sell_all(asset, bar, level, reason)
        elif bar in self._prices.breaks:
            self._sell_all(asset, bar, position.mark, "break")

    def unfinished(self, bar: int) -> list[Trade]:
        return [_trade(asset, p, bar, p.mark, "open") for asset, p in self.held.items()]

    def _opened(self, bar: int, price: float) -> _Position:
        stop = price * (1 - (self._logic.stop_loss or 1))
        target = price * (1 + (self._logic.take_profit or math.inf))
        return _Position(bar, price, stop, target, mark=price, seen=bar)

    def _buy(self, position: _Position, amount: float) -> None:
        position.shares += amount / (position.mark * (1 + self._cost))
        position.paid += amount
        self.cash -= amount

    def _sell(self, position: _Position, shares: float, price: float) -> None:
        amount = shares * price * (1 - self._cost)
        position.shares -= shares
        position.received += amount
        self.cash += amount

    def _sell_all(self, asset: int, bar: int, price: float, reason: str) -> None:
        position = self.held.pop(asset)
        self._sell(position, position.shares, price)
        self.trades.append(_trade(asset, position, bar, price, reason))


def _level_reached(position: _Position, low: float, high: float) -> str | None:
    """A bar does not say which came first, so the stop did."""
    if low <= position.stop * (1 + _TOUCH):
        return "stop_loss"
    return "take_profit" if high >= position.target * (1 - _TOUCH) else None


def _trade(asset: int, position: _Position, bar: int, price: float, reason: str) -> Trade:
    gain = (position.received + position.shares * price) / position.paid - 1
    return Trade(asset, position.bar, position.price, bar, price, reason, gain)
