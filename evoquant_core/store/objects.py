"""Objects named by their SHA-256: canonical JSON documents and Parquet tables."""

import io
import json
from typing import TYPE_CHECKING, TypeVar

from ..errors import IntegrityError, StudyError
from ..protocol import FORMAT, Document, sha256
from ..protocol.marks import SEALED_KEY
from .bucket import Bucket
from .upgrades import upgraded

if TYPE_CHECKING:
    import pandas as pd

_Document = TypeVar("_Document", bound=Document)
_FORMAT_KEY = b"evoquant.format"


def check_format(version: int, what: str) -> None:
    if version > FORMAT:
        raise StudyError(
            f"{what} is in format {version}, and this release reads up to {FORMAT}. "
            "Upgrade EvoQuantLab."
        )


class ObjectStore:
    def __init__(self, bucket: Bucket) -> None:
        self.bucket = bucket

    def put(self, content: bytes) -> str:
        digest = sha256(content)
        if not self.bucket.create(f"objects/{digest}", content):
            self.get(digest)  # never build on a damaged copy
        return digest

    def get(self, digest: str) -> bytes:
        content = self.bucket.read(f"objects/{digest}")
        if content is None or sha256(content) != digest:
            problem = "is missing" if content is None else "has changed"
            raise IntegrityError(
                f"{self.bucket.location}/objects/{digest} {problem}. Restore it from a backup."
            )
        return content

    def fetch(self, digest: str, source: "ObjectStore") -> None:
        """Copies an object from another store."""
        self.put(source.get(digest))

    def put_document(self, document: Document) -> str:
        return self.put(document.canonical())

    def get_document(self, digest: str, kind: type[_Document]) -> _Document:
        content = json.loads(self.get(digest))
        check_format(content["format"], f"Object {digest}")
        return kind.model_validate(upgraded(content))

    def put_table(self, frame: "pd.DataFrame") -> str:
        return self.put(self.encoded(frame))

    def encoded(self, frame: "pd.DataFrame", owner: str = "") -> bytes:
        """The bytes that `put_table` stores. In a vault, each `owner` gets bytes of its own."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        table = pa.Table.from_pandas(frame, preserve_index=False)
        content = io.BytesIO()
        marks = {_FORMAT_KEY: "1"} | ({SEALED_KEY: owner or "1"} if self.bucket.private else {})
        pq.write_table(table.replace_schema_metadata(marks), content, compression="zstd")
        return content.getvalue()

    def get_table(self, digest: str, columns: list[str] | None = None) -> "pd.DataFrame":
        import pyarrow as pa
        import pyarrow.parquet as pq

        table = pq.ParquetFile(pa.BufferReader(self.get(digest))).read(columns)
        check_format(int(table.schema.metadata[_FORMAT_KEY]), f"Object {digest}")
        frame: pd.DataFrame = table.to_pandas()
        return frame
