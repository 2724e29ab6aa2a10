"""Small tables that people make, such as manifests and routes. Imports no numpy."""

from insulscope.tables.columns import read_rows
from insulscope.tables.numbers import parse_number
from insulscope.tables.table import Row, Table, read_table

__all__ = ["Row", "Table", "parse_number", "read_rows", "read_table"]
