"""The library in forms that other tools take. Nothing here opens the vault."""

from .writing import FORMATS, Format, export

__all__ = ["FORMATS", "Format", "export"]
