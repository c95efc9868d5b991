"""The rows of every area's table."""

from tests.api import (
    access_company,
    access_day2,
    access_exchange,
    access_forms,
    access_governance,
    access_table,
)

_TABLES = (access_table, access_forms, access_day2, access_governance, access_company, access_exchange)
API = [row for table in _TABLES for row in table.API]
PAGES = [row for table in _TABLES for row in table.PAGES]
