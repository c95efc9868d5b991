from tests.api.access_table import ADMIN, BUILD, rows

API = []
PAGES = [*rows(ADMIN, "GET", "/catalog/new/from-source/", f"{BUILD}inputs/")]
