"""The pages of an audit of scores, and of a round of ratings."""

from ...ratings import Audited
from .. import ratings
from .rendering import render


def audit_page(audited: Audited) -> str:
    curves = {name: ics.dropna(how="all").cumsum() for name, ics in audited.ics.items()}
    return render("ratings", audit=audited.audit, curves=curves, words=ratings)
