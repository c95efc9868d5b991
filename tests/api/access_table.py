"""Who may use each page and each route of the API. A route without a row here fails `test_access`.

A name in braces is the ID of an object of `World`. The owner of each is in the group Platform.
"""

from dataclasses import dataclass
from typing import Any

from cmp.admin_pages.kinds import KINDS
from tests.api.world import old_state
from tests.helpers import PASSWORD

ADMIN = {"admin"}
GROUP_ADMINS = ADMIN | {"group_admin"}
CONTROLLERS = GROUP_ADMINS | {"owner"}
STEERERS = CONTROLLERS | {"approver"}
REQUESTERS = CONTROLLERS | {"teammate"}
GROUP = REQUESTERS | {"approver", "viewer"}
SIGNED_IN = GROUP | {"outsider"}
ANYONE = SIGNED_IN | {"anonymous"}


@dataclass(frozen=True)
class Row:
    request: str  # The method and the path.
    people: set[str]
    body: Any = None
    status: int | None = None  # What those people get, where that is not a success.
    reveals: bool = False  # Its reply may hold a secret.


def rows(people, method, *paths, **options):
    return [Row(f"{method} {path}", people, **options) for path in paths]


def managed(collection, key, readers, body, *, in_use=False):
    """A list and its objects, which an admin creates, changes and deletes."""
    one = f"{collection}/{{{key}}}/"
    return [
        Row(f"GET {collection}/", ADMIN if readers == ADMIN else SIGNED_IN),
        Row(f"GET {one}", readers),
        Row(f"POST {collection}/", ADMIN, body),
        Row(f"PUT {one}", ADMIN, body),
        Row(f"PATCH {one}", ADMIN, {}),
        Row(f"DELETE {one}", ADMIN, status=409 if in_use else None),
    ]


NEW, FOR_GROUP = {"name": "New"}, {"group": "{group}"}
BLUEPRINT, PART = "blueprints/{blueprint}/", "resources/{part}/"
ITEM = BLUEPRINT + "tierItems/{item}/"
RUN_ROUTES = ("runAction/", "runActionSSP/", "runActionSync/")
OPTION_SOURCE = {
    "parameter": "{spare_parameter}",
    "provider": "{provider}",
    "dataSource": "a",
    "attribute": "b",
}

API = [
    *rows(ANYONE, "GET", "schema/", "docs/"),
    Row("GET nothing/", ANYONE, status=404),
    Row("POST apiToken/", ANYONE, {"username": "viewer", "password": PASSWORD}),
    Row("POST apiTokenRefresh/", SIGNED_IN),
    *rows(SIGNED_IN, "GET", "user/", "apiTokens/"),
    Row("POST user/password/", SIGNED_IN, {"oldPassword": PASSWORD, "newPassword": "something longer"}),
    Row("POST apiTokens/", SIGNED_IN, NEW),
    Row("GET apiTokens/{token}/", {"owner"}),
    Row("DELETE apiTokens/{token}/", {"owner"}),
    # Ordering
    *rows(
        SIGNED_IN, "GET", "blueprints/", "catalog/blueprints/", "orders/", "jobs/", "resources/", "servers/"
    ),
    *rows(GROUP, "GET", BLUEPRINT, "catalog/" + BLUEPRINT, "orders/{order}/", "orders/{order}/status/"),
    Row(
        f"POST {BLUEPRINT}deploy/",
        REQUESTERS,
        FOR_GROUP | {"deploymentItems": {"{key}": {"parameters": {"text": "x"}}}},
    ),
    *rows(REQUESTERS, "POST", f"{BLUEPRINT}deploymentSchema/", f"{BLUEPRINT}samplePayload/", body=FOR_GROUP),
    Row(f"POST {BLUEPRINT}calculateTierRates/", REQUESTERS, FOR_GROUP),
    Row(f"GET {ITEM}enabledEnvironments/?group={{group}}", REQUESTERS),
    *rows(REQUESTERS, "POST", "orders/{order}/duplicate/", "jobs/{deploy_job}/clone/"),
    Row("POST orders/{order}/submit/", GROUP),
    Row("POST orders/{order}/clear/", GROUP, status=409),
    Row("POST orders/{paused_order}/cancel/", STEERERS),
    *rows(
        GROUP,
        "GET",
        "jobs/{paused_job}/?includeProgress=Y",
        "jobs/{paused_job}/log/",
        "jobs/{paused_job}/plan/",
    ),
    Row("PATCH jobs/{paused_job}/resume/", STEERERS),
    Row("POST jobs/cancel/", STEERERS, {"jobs": ["{paused_job}"]}),
    Row("POST jobs/{paused_job}/kill/", STEERERS, status=409),
    # Resources and servers
    *rows(GROUP, "GET", "resources/{resource}/", "resources/{resource}/jobsInfo/", "servers/{server}/"),
    *rows(GROUP, "GET", *(PART + route for route in ("", "outputs/", "inventory/", "maskedState/"))),
    *rows(GROUP, "GET", f"{PART}stateVersions/", f"{PART}orphans/", "resources/{onboarded_part}/onboarding/"),
    Row(f"POST {PART}revealOutput/", CONTROLLERS, {"name": "password"}, reveals=True),
    Row(f"GET {PART}state/", GROUP_ADMINS, reveals=True),
    Row(f"POST {PART}rollBackState/", GROUP_ADMINS, {"version": "{version}"}, status=409),
    Row(f"POST {PART}forgetAddress/", GROUP_ADMINS, {"address": "terraform_data.echo"}),
    Row("POST resources/{onboarded_part}/onboarding/", CONTROLLERS, {"parameters": {"text": "new"}}),
    Row("POST resources/{onboarded}/release/", ADMIN),
    *rows(SIGNED_IN, "GET", "resourceActions/", "resourceActions/RSA-delete01/"),
    *rows(SIGNED_IN, "GET", "serverActions/", "serverActions/SVA-poweroff/"),
    *rows(
        CONTROLLERS,
        "POST",
        *(f"resourceActions/RSA-delete01/{route}" for route in RUN_ROUTES),
        body={"resource": "{resource}"},
    ),
    *rows(
        CONTROLLERS,
        "POST",
        *(f"serverActions/SVA-poweroff/{route}" for route in RUN_ROUTES),
        body={"server": "{server}"},
    ),
    Row("POST servers/{server}/decommission/", GROUP, status=409),
    # Publishing
    Row("POST blueprints/", ADMIN, NEW),
    Row(f"PUT {BLUEPRINT}", ADMIN, NEW),
    Row(f"PATCH {BLUEPRINT}", ADMIN, {}),
    *rows(ADMIN, "POST", f"{BLUEPRINT}copy/", f"{BLUEPRINT}retire/", f"{BLUEPRINT}restore/", f"{ITEM}fetch/"),
    Row(f"POST {BLUEPRINT}reorderItems/", ADMIN, {"items": ["{item}"]}),
    Row(f"POST {BLUEPRINT}onboard/", ADMIN, FOR_GROUP | {"state": old_state("older")}),
    *managed(
        f"{BLUEPRINT}tierItems", "item", ADMIN, NEW | {"sourceKind": "directory", "directory": "/srv/web"}
    ),
    Row(f"GET {ITEM}environments/", ADMIN),
    Row(f"POST {ITEM}environments/", ADMIN, {"environment": "{environment}"}),
    Row(f"DELETE {ITEM}environments/{{environment}}/", ADMIN),
    *managed("variableMaps", "variable_map", ADMIN, NEW, in_use=True),
    Row("POST variableMaps/preview/", ADMIN, FOR_GROUP | {"environment": "{environment}", "item": "{item}"}),
    # Administering
    *managed("groups", "group", GROUP, NEW, in_use=True),
    *managed("users", "owner", GROUP, {"username": "new"}, in_use=True),
    *managed("environments", "environment", GROUP, NEW, in_use=True),
    Row("GET environments/{environment}/parameters/", ADMIN),
    Row("POST environments/{environment}/parameters/", ADMIN, {"name": "size", "value": 1}),
    *managed("resourceHandlers", "handler", GROUP, NEW | {"type": "aws"}, in_use=True),
    Row("POST resourceHandlers/{handler}/testConnection/", ADMIN, status=409),
    Row("POST resourceHandlers/{handler}/syncVms/", ADMIN),
    *managed("parameters", "spare_parameter", ADMIN, NEW),
    *managed("resourceTypes", "resource_type", SIGNED_IN, NEW),
    *managed("connections", "connection", ADMIN, NEW | {"host": "git.example.com"}, in_use=True),
    *managed("sourceCodeRepositories", "repository", ADMIN, NEW | {"url": "https://git.example.com/a.git"}),
    *rows(ADMIN, "GET", "miscellaneousSettings/", "engines/", "histories/", "serviceStatus/"),
    *rows(ADMIN, "GET", "providers/", "providers/{provider}/", "providers/{provider}/types/"),
    Row("POST providers/", ADMIN, status=400),  # It takes an upload.
    Row("POST providers/{provider}/check/", ADMIN),
    Row("DELETE providers/{provider}/", ADMIN, status=409),
    *managed("optionSources", "option_source", ADMIN, OPTION_SOURCE),
    Row("GET optionSources/{option_source}/lookUps/", ADMIN),
    Row("POST optionSources/{option_source}/lookUps/", ADMIN, {"environment": "{environment}"}),
    Row("PATCH miscellaneousSettings/", ADMIN, {}),
]

CATALOG, RESOURCE, STATE = "/catalog/{blueprint}/", "/resources/{resource}/", "/resources/{part}/"
BUILD = CATALOG + "build/{item}/"
ADMIN_OBJECTS = {
    "variable-maps": "variable_map",
    "parameters": "parameter",
    "option-sources": "option_source",
    "resource-types": "resource_type",
    "groups": "group",
    "users": "owner",
    "environments": "environment",
    "resource-handlers": "handler",
    "repositories": "repository",
    "connections": "connection",
    "role-mappings": "role_mapping",
    "webhooks": "webhook",
}

# Whoever is refused a page is tried with both GET and POST, whichever its row has.
PAGES = [
    Row("GET /healthz", ANYONE),
    Row("GET /sign-in/", ANYONE),
    *rows(
        SIGNED_IN,
        "GET",
        "/",
        "/password/",
        "/profile/",
        "/catalog/",
        "/orders/",
        "/jobs/",
        "/resources/",
        "/servers/",
    ),
    Row("POST /sign-out/", SIGNED_IN),
    Row("POST /profile/tokens/{token}/revoke/", {"owner"}),
    # Ordering
    *rows(GROUP, "GET", CATALOG, "/orders/{order}/", "/jobs/{deploy_job}/", "/jobs/{paused_job}/"),
    *rows(GROUP, "GET", "/jobs/{paused_job}/log/", "/jobs/{paused_job}/log.txt"),
    Row(f"GET {CATALOG}order/", REQUESTERS),
    *rows(
        STEERERS,
        "POST",
        *(f"/jobs/{{paused_job}}/{verb}/" for verb in ("resume", "reject", "cancel", "kill")),
    ),
    # Resources and servers
    *rows(
        GROUP,
        "GET",
        RESOURCE,
        f"{RESOURCE}jobs/",
        f"{RESOURCE}servers/",
        "/servers/{server}/",
        "/servers/{server}/delete/",
    ),
    *rows(
        GROUP,
        "GET",
        *(STATE + page for page in ("", "output/", "output/state.json", "states/", "imports.tf")),
    ),
    Row(f"POST {RESOURCE}delete/", CONTROLLERS),
    Row(f"POST {STATE}output/reveal/", CONTROLLERS, {"name": "password"}, reveals=True),
    *rows(
        GROUP_ADMINS,
        "POST",
        f"{STATE}output/raw-state/",
        f"{STATE}states/{{version}}/download/",
        reveals=True,
    ),
    *rows(GROUP_ADMINS, "POST", f"{STATE}states/{{version}}/roll-back/", f"{STATE}states/forget/"),
    Row("GET /resources/{onboarded_part}/values/", CONTROLLERS),
    Row("GET /resources/{onboarded}/release/", ADMIN),
    *rows(
        CONTROLLERS, "POST", *(f"/servers/{{server}}/{verb}/" for verb in ("power_on", "power_off", "reboot"))
    ),
    # Publishing
    *rows(
        ADMIN,
        "GET",
        "/catalog/new/",
        *(CATALOG + page for page in ("edit/", "copy/", "retire/", "parameters/")),
    ),
    *rows(
        ADMIN, "GET", *(CATALOG + page for page in ("build/", "build/new/", "onboard/", "onboard/script.py"))
    ),
    Row(f"GET {BUILD}", ADMIN, reveals=True),  # An editor shows what was typed into it.
    *rows(ADMIN, "GET", f"{BUILD}remove/", f"{BUILD}preview/", f"{BUILD}environments/new/"),
    *rows(
        ADMIN, "GET", f"{BUILD}environments/{{environment}}/", f"{BUILD}environments/{{environment}}/detach/"
    ),
    *rows(ADMIN, "POST", f"{CATALOG}restore/", f"{BUILD}earlier/", f"{BUILD}later/", f"{BUILD}fetch/"),
    # Administering
    *rows(
        ADMIN, "GET", "/admin/", "/admin/status/", "/admin/settings/", "/admin/resource-handlers/{handler}/"
    ),
    *rows(ADMIN, "POST", "/admin/variable-maps/new/preview/", "/admin/variable-maps/{variable_map}/preview/"),
    *rows(ADMIN, "POST", "/resource-handlers/{handler}/test/", "/resource-handlers/{handler}/sync/"),
    *rows(
        ADMIN, "GET", "/admin/providers/", "/admin/providers/new/", "/admin/option-sources/{option_source}/"
    ),
    *rows(ADMIN, "GET", "/admin/providers/{provider}/", "/admin/providers/{provider}/remove/"),
    Row("POST /admin/providers/{provider}/check/", ADMIN),
]
for slug in KINDS:
    one = f"/admin/{slug}/{{{ADMIN_OBJECTS[slug]}}}/"
    PAGES += rows(ADMIN, "GET", f"/admin/{slug}/", f"/admin/{slug}/new/", f"{one}delete/")
    PAGES += rows(ADMIN, "GET", f"{one}edit/", reveals=slug in ("variable-maps", "repositories"))
