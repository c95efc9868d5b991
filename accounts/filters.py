import django_filters

from accounts.access import profile_of
from accounts.models import Group


def group_filter() -> django_filters.Filter:
    """For a list page. It offers only the person's own groups."""
    return django_filters.ModelChoiceFilter(
        queryset=lambda request: Group.objects.visible_to(profile_of(request)),
        to_field_name="global_id",
        empty_label="All groups",
    )
