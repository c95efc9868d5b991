"""Each test process gets a home of its own, whatever the environment says."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

_home = tempfile.mkdtemp(prefix="terrashelf-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ.update(
    TERRASHELF_HOME=_home,
    TERRASHELF_OFFLINE="1",
    CHECKPOINT_DISABLE="1",
    AWS_EC2_METADATA_DISABLED="true",
    # Homes link to the engines and providers there.
    TERRASHELF_READABLE_PATHS=str(Path(__file__).resolve().parent.parent / ".tools"),
    DATABASE_URL="",
    REDIS_URL="",
)

from cmp.settings import *  # noqa: E402, F403

# A file, so that the threads of a test see one another's commits as real processes do.
DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}  # noqa: F405
DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
