from tests.api.access_table import ADMIN, BLUEPRINT, Row, rows

API = [Row(f"POST {BLUEPRINT}export/", ADMIN)]
PAGES = rows(ADMIN, "GET", "/catalog/import/", "/catalog/{blueprint}/export/")
