from accounts.administering import save_object
from accounts.models import UserProfile
from accounts.sign_on.models import RoleMapping
from common.forms import WorkflowModelForm


class RoleMappingForm(WorkflowModelForm):
    class Meta:
        model = RoleMapping
        fields = ("name", "group", "role", "is_instance_admin")

    def apply(self, by: UserProfile) -> None:
        save_object(self.instance, by)
