from tests.api.access_table import ADMIN, ANYONE, FOR_GROUP, NEW, SIGNED_IN, Row, managed, rows

WEBHOOK, NOTIFICATION = "webhooks/{webhook}/", "notifications/{notification}/"

API = [
    *managed("webhooks", "webhook", ADMIN, NEW | {"url": "http://127.0.0.1:9/never-called"}),
    *managed("roleMappings", "role_mapping", ADMIN, NEW | FOR_GROUP),
    *rows(ADMIN, "GET", "notifications/", NOTIFICATION, "signOn/", "histories/export/"),
    *rows(ADMIN, "POST", f"{WEBHOOK}test/", f"{NOTIFICATION}retry/"),
    Row(f"POST {WEBHOOK}reveal/", ADMIN, reveals=True),
    Row("POST notifications/testEmail/", ADMIN, status=409),
    Row("GET user/emails/", SIGNED_IN),
    Row("PUT user/emails/", SIGNED_IN, {"events": ["failed"]}),
]
PAGES = [
    *rows(
        ADMIN, "GET", "/admin/audit/", "/admin/audit/export/", "/admin/notifications/", f"/admin/{WEBHOOK}"
    ),
    *rows(ADMIN, "POST", f"/admin/{WEBHOOK}test/", f"/admin/{NOTIFICATION}retry/"),
    Row("POST /admin/notifications/test-email/", ADMIN),
    Row(f"POST /admin/{WEBHOOK}", ADMIN, reveals=True),
    Row("GET /profile/emails/", SIGNED_IN),
    Row("POST /sign-on/", ANYONE, status=404),
    Row("GET /sign-on/callback/", ANYONE, status=404),
]
