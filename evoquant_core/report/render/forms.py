"""Rewords a sentence for someone who uses the service's forms, and sees no command line."""

import re
from collections.abc import Collection

DEPLOYMENTS = {
    "init": "create-study",
    "run": "run-cycles",
    "status": "list-studies",
    "submit": "submit-formulas",
    "holdout": "open-holdout",
}
"""By command, where their names differ."""
FIELDS = {
    "set": "settings",
    "join": "joins",
    "rename": "renames",
    "sharpe": "sharpes",
} | {
    name.replace("_", "-"): name
    for name in [
        "accept_correction",
        "accept_suspect",
        "book",
        "capital",
        "columns",
        "cycles",
        "data",
        "date_format",
        "earlier_trials",
        "encoding",
        "end",
        "holdout_start",
        "min_holdout",
        "open_ended",
        "prices",
        "sectors",
        "start",
        "thin",
        "timezone",
        "units",
        "universe",
        "venue",
        "workers",
    ]
}
"""By option."""
_SWITCHES = ("thin", "open_ended")
_PHRASES = {
    "`inspect` on this study": "The study's `data` artifact",
    "`explain` shows": "The report shows",
}
_OPTION = re.compile(
    r"(?<![^\s(`])(?P<before>(?:[Gg]ive|an?|no|another|its|their|the|earlier|fewer) )?"
    r"--(?P<option>[a-z][a-z-]*)(?: (?P<value>[^\s=]+=[^\s`,]*?|REASON)(?=\.?(?:[\s`,]|$)))?"
)


def in_form_words(sentence: str, fields: Collection[str] = ()) -> str:
    """Options become fields, and commands deployments. `fields` are those of the form at hand.

    >>> in_form_words("Add it, or give --columns close=NAME. Then `run` it.")
    'Add it, or give close=NAME in the field "columns". Then `run-cycles` it.'
    """
    if "`evoquant deploy`" in sentence:  # that is for whoever set the service up
        return sentence

    def field(found: re.Match[str]) -> str:
        if not (name := FIELDS.get(found["option"])):
            return found[0]
        before = found["before"] or ""
        if name == "settings" and "mandate" in fields and not found["value"]:
            name = "mandate"
        if value := found["value"]:
            return f'{before}{"your reason" if value == "REASON" else value} in the field "{name}"'
        if before.lower() == "give ":
            verb = "tick" if name in _SWITCHES else "fill in"
            return f'{verb.capitalize() if before[0] == "G" else verb} "{name}"'
        first = re.search(r"(^|[.\n] ?)$", found.string[: found.start()])
        return f'{before}"{name}"' if before else f'{"The" if first else "the"} field "{name}"'

    for phrase, instead in _PHRASES.items():
        sentence = sentence.replace(phrase, instead)
    sentence = re.sub(r"`([a-z]+) (--[^`]*)`", r"`\1`, giving \2", sentence)
    sentence = re.sub(r"`([a-z]+)`", lambda m: f"`{DEPLOYMENTS.get(m[1], m[1])}`", sentence)
    return _OPTION.sub(field, sentence)
