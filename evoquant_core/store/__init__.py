"""Create-once objects and hash-chained commits, in a folder or on S3."""

from .audit import Audit, audit, faults_among
from .bucket import Bucket
from .history import Commit, History
from .objects import ObjectStore

__all__ = ["Audit", "Bucket", "Commit", "History", "ObjectStore", "audit", "faults_among"]
