"""The catalog as one YAML file: `terrashelf load` and `terrashelf dump`."""

from cmp.catalog_file.loading import load_catalog

__all__ = ["load_catalog"]
