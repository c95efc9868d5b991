from tests.api.access_table import CONTROLLERS, GROUP, GROUP_ADMINS, SIGNED_IN, STEERERS, Row, rows

APPROVERS = GROUP_ADMINS | {"approver"}
PENDING = "orders/{pending_order}/"

API = [
    *rows(SIGNED_IN, "GET", "orders/waiting/", "jobs/waiting/"),
    *rows(GROUP, "GET", f"{PENDING}approvers/", "groups/{group}/usage/"),
    *rows(APPROVERS, "POST", f"{PENDING}approve/", f"{PENDING}deny/", body={"reason": "Because"}),
    Row(f"POST {PENDING}cancel/", STEERERS),
    Row("PATCH resources/{resource}/", CONTROLLERS, {"expires": "2100-01-01 00:00:00", "isProtected": True}),
]
PAGES = [
    *rows(SIGNED_IN, "GET", "/waiting/", "/groups/"),
    Row("GET /groups/{group}/", GROUP),
    *rows(APPROVERS, "POST", f"/{PENDING}approve/", f"/{PENDING}deny/"),
    Row("POST /resources/{resource}/expiry/", CONTROLLERS, {"days": "3"}),
    *rows(CONTROLLERS, "POST", "/resources/{resource}/protect/", "/resources/{resource}/unprotect/"),
]
