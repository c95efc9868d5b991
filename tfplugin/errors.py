import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfengine.errors import TerraformError

if TYPE_CHECKING:
    from tfplugin.client import Instance

# Attribute names, map keys and list indexes, from the outside in.
AttributePath = tuple[str | int, ...]


@dataclass(frozen=True)
class Diagnostic:
    summary: str
    detail: str = ""
    path: AttributePath = ()

    def __str__(self) -> str:
        steps = (f".{step}" if str(step).isidentifier() else f"[{json.dumps(step)}]" for step in self.path)
        return ": ".join(filter(None, ["".join(steps).removeprefix("."), self.summary, self.detail]))


class ProviderError(TerraformError):
    """A provider did not start, or stopped answering."""


class ProviderTimeoutError(ProviderError):
    pass


class DiagnosticError(ProviderError):
    """The provider, or its schema, refused a request."""

    # What a failed apply left behind, which still has to be destroyed.
    instance: "Instance | None" = None

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__("\n".join(map(str, diagnostics)))
        self.diagnostics = diagnostics


def refusal(path: AttributePath, summary: str) -> DiagnosticError:
    return DiagnosticError(Diagnostic(summary, path=path))
