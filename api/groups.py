from typing import Any

from django.db.models import QuerySet

from accounts.models import Group
from api.editing import Editable, Managed
from api.secrets import Values, values_to_store
from api.serializing import Fixed


class GroupSerializer(Editable):
    admin_fields = ("parameters",)

    type = Fixed("Organization")
    rate = Fixed("0")
    auto_approval = Fixed(True)
    allow_auto_approval = Fixed(True)
    parent = Fixed({})  # type: ignore[assignment]
    parameters = Values()

    class Meta:
        model = Group
        fields = ["name", "description"]


class Groups(Managed):
    """Your groups. An admin sees and changes all."""

    queryset = Group.objects.all()
    serializer_class = GroupSerializer

    def get_queryset(self) -> QuerySet:
        return Group.objects.visible_to(self.profile)

    def save(self, instance: Group, given: dict[str, Any]) -> None:
        if "parameters" in given:
            given["parameters"] = values_to_store(given["parameters"], instance.parameters)
        super().save(instance, given)
