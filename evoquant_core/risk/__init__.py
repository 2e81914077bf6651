"""Estimates of risk, exposures to it, and their removal."""

from .attribution import SPARE, Attribution, attribute, pooled_loadings, standardised, z_scores
from .estimates import traded_value, trailing_moments, volatility
from .exposures import beta_ranks, centred_ranks
from .model import RiskModel
from .neutralisation import Neutraliser, residualise
from .sections import CrossSections
from .styles import CARRIERS, MARKET_VALUE, STYLES
from .threads import one_thread
