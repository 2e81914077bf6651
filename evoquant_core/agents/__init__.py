"""A language model's roles. It proposes data, and code decides what becomes of it."""

from typing import TYPE_CHECKING

from ..exports import on_first_use

if TYPE_CHECKING:
    from .calls import CallLedger, CapError, Exchange, SilenceError, UnansweredError
    from .documents import SUFFIXES, passages
    from .memory import Memory
    from .model import Model
    from .prompting import Draft, fill, signatures
    from .proposer import Briefing, Idea, ModelProposer, Proposer
    from .reader import Reading, read
    from .records import Attempt, Hypothesis, Round
    from .reviewer import ask_for_patches
    from .roles import Team
    from .rounds import hold_round
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "SUFFIXES",
    "Attempt",
    "Briefing",
    "CallLedger",
    "CapError",
    "Draft",
    "Exchange",
    "Hypothesis",
    "Idea",
    "Memory",
    "Model",
    "ModelProposer",
    "Proposer",
    "Reading",
    "Round",
    "SilenceError",
    "Team",
    "UnansweredError",
    "ask_for_patches",
    "fill",
    "hold_round",
    "passages",
    "read",
    "signatures",
]
