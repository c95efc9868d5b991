from tests.api.access_table import ADMIN, BLUEPRINT, CONTROLLERS, GROUP, PART, Row, rows

RESOURCE, DEPLOYMENTS = "/resources/{resource}/", "/catalog/{blueprint}/deployments/"

API = [
    *rows(GROUP, "GET", "resources/{resource}/timeline/", "resources/{resource}/drift/", PART + "pins/"),
    Row(f"POST {PART}pins/", ADMIN, {"currentValues": True}),
    *rows(ADMIN, "GET", BLUEPRINT + "revisions/", BLUEPRINT + "upgradePreview/"),
    *rows(ADMIN, "POST", BLUEPRINT + "upgradePreview/", BLUEPRINT + "upgradeHarmless/"),
    *(
        Row(f"POST resourceActions/{action}/runAction/", CONTROLLERS, {"resource": "{resource}"}, status)
        for action, status in {
            "RSA-update01": None,
            "RSA-upgrade1": None,
            "RSA-retry001": 409,
            "RSA-drift001": None,
        }.items()
    ),
]
PAGES = [
    *rows(CONTROLLERS, "GET", RESOURCE + "update/", RESOURCE + "upgrade/", RESOURCE + "retry/"),
    *rows(CONTROLLERS, "POST", RESOURCE + "update/", RESOURCE + "check-drift/", RESOURCE + "put-back/"),
    Row(f"GET {RESOURCE}timeline/", GROUP),
    *rows(ADMIN, "GET", "/resources/{part}/repin/", DEPLOYMENTS),
    *rows(ADMIN, "POST", DEPLOYMENTS + "preview/", DEPLOYMENTS + "upgrade/"),
]
