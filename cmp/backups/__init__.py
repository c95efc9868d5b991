"""A backup is a zip file: a manifest, each table as lines of JSON, and the files of the home."""

from cmp.backups.restoring import restore_backup
from cmp.backups.writing import write_backup

__all__ = ["restore_backup", "write_backup"]
