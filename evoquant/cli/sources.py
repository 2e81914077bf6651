"""The options that say where data is and how to read it."""

from typing import Annotated

from typer import Option

_PLACES = "A file, a folder, a quoted pattern or an s3:// URL."

Data = Annotated[str, Option(metavar="PATH", help=f"Prices or quotes. {_PLACES}")]
Universe = Annotated[
    str | None, Option(metavar="PATH", help="Membership: a table of symbol, start, end.")
]
Sectors = Annotated[str | None, Option(metavar="PATH", help="A table of symbol, sector.")]
Start = Annotated[str | None, Option(metavar="DATE", help="The first day to read.")]
End = Annotated[str | None, Option(metavar="DATE", help="The last day to read, inclusive.")]
Units = Annotated[
    list[str] | None,
    Option(metavar="NAME=UNIT", help="Declare a field a price, shares, money or a number."),
]
Joins = Annotated[
    list[str] | None,
    Option(
        "--join",
        metavar="PATH,...",
        help="A further table, as 'PATH,known=COLUMN,stale=200d' or 'PATH,lag=1d,stale=5d'.",
    ),
]
Columns = Annotated[
    list[str] | None,
    Option(metavar="NAME=HEADER", help="Say which column is which, such as close=Last."),
]
Timezone = Annotated[
    str | None, Option(metavar="ZONE", help="The market's clock, such as Asia/Shanghai.")
]
DateFormat = Annotated[
    str | None, Option(metavar="PATTERN", help="Such as DD/MM/YYYY or %m/%d/%y.")
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of text files, such as gbk. By default, UTF-8.")
]
Venue = Annotated[
    str | None,
    Option(metavar="NAME", help="Whose hours and ticks quotes have: hkex, china, us, continuous."),
]
