from django.core.exceptions import ValidationError
from lucide import IconDoesNotExist
from lucide.templatetags.lucide import lucide

# Offered in the blueprint form. A catalog file may name any Lucide icon.
SUGGESTED = (
    "package", "server", "database", "cloud", "globe", "network", "container", "boxes", "layers",
    "hard-drive", "cpu", "shield-check", "key-round", "lock", "mail", "monitor", "terminal", "workflow",
    "flask-conical", "file-text",
)  # fmt: skip


def check_icon(name: str) -> None:
    try:
        lucide(name)
    except IconDoesNotExist:
        raise ValidationError(f"Lucide has no icon called {name}. Try {', '.join(SUGGESTED[:5])}.") from None
