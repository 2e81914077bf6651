"""From files as users have them to tables under canonical column names."""

from .header import PRICE_TABLE, LackingError, Wanted
from .options import Reading
from .sources import Haul, Input, read_table, read_tables
from .table import BLANKS, FROM_NAME, Table, first_row, joined

__all__ = [
    "BLANKS",
    "FROM_NAME",
    "PRICE_TABLE",
    "Haul",
    "Input",
    "LackingError",
    "Reading",
    "Table",
    "Wanted",
    "first_row",
    "joined",
    "read_table",
    "read_tables",
]
