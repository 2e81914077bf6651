"""A language model's roles. It proposes data, and code decides what becomes of it."""

from typing import TYPE_CHECKING

from ..exports import on_first_use

if TYPE_CHECKING:
    from .calls import CallLedger, CapError, Exchange, SilenceError, UnansweredError
    from .documents import SUFFIXES, passages
    from .model import Model
    from .prompting import Draft, fill, signatures
    from .proposer import Briefing, Idea, ModelProposer, Proposer
    from .reader import Reading, read
    from .records import Hypothesis
    from .reviewer import ask_for_patches
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "SUFFIXES",
    "Briefing",
    "CallLedger",
    "CapError",
    "Draft",
    "Exchange",
    "Hypothesis",
    "Idea",
    "Model",
    "ModelProposer",
    "Proposer",
    "Reading",
    "SilenceError",
    "UnansweredError",
    "ask_for_patches",
    "fill",
    "passages",
    "read",
    "signatures",
]
