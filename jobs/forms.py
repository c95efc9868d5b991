from django import forms

from common.errors import Refused
from jobs.lifecycle import LONGEST_REASON


class ReasonForm(forms.Form):
    reason = forms.CharField(required=False, max_length=LONGEST_REASON)

    def reason_given(self) -> str:
        if not self.is_valid():
            raise Refused(f"The reason cannot be used. {self.errors['reason'][0]}")
        return self.cleaned_data["reason"]
