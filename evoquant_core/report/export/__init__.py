"""The library in forms that other tools take. Nothing here opens the vault."""

from .writing import Format, export

__all__ = ["Format", "export"]
