"""A log as HTML or as plain text."""

import re
from dataclasses import dataclass

from ansi2html import Ansi2HTMLConverter
from django.utils.safestring import SafeString, mark_safe

from jobs.log import COLOUR, read_log
from jobs.models import Job, Status

# A page gets at most this many characters at a time, from the end.
LARGEST_VIEW = 200_000
# The converter would turn other escape sequences into links.
_OTHER_ESCAPE = re.compile(rf"(?!{COLOUR.pattern})\x1b")


@dataclass(frozen=True)
class LogView:
    html: SafeString
    is_cut: bool
    is_live: bool
    is_removed: bool


def view_log(job: Job, offset: int = 0) -> LogView:
    start = max(offset, job.log_size - LARGEST_VIEW)
    text = "".join(read_log(job, start))
    is_removed = start < job.log_size and not text
    if start > offset:
        text = text.partition("\n")[2]
    html = Ansi2HTMLConverter().convert(_OTHER_ESCAPE.sub("", text), full=False) if text else ""
    is_live = not job.is_finished and job.status != Status.PAUSED
    return LogView(mark_safe(html), start > offset, is_live, is_removed)
