from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from accounts.access import admin_required
from terraform_ops.status import service_status


@admin_required
def status_page(request: HttpRequest) -> HttpResponse:
    return render(request, "admin/status.html", {"status": service_status()})
