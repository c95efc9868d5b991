"""A client for Terraform provider binaries, and our own provider. No Django."""

from tfplugin.client import Instance, Plan, Provider
from tfplugin.errors import Diagnostic, DiagnosticError, ProviderError, ProviderTimeoutError
from tfplugin.stubs import codegen
from tfplugin.values import UNKNOWN

__all__ = [
    "UNKNOWN",
    "Diagnostic",
    "DiagnosticError",
    "Instance",
    "Plan",
    "Provider",
    "ProviderError",
    "ProviderTimeoutError",
    "codegen",
]
