"""Install packages into this Python's virtual environment: python scripts/install.py PIP_ARGUMENTS

uv takes a tenth of pip's time, but does not read pip's settings. So pip installs uv, and uv is told where pip
would look. Where that does not work, pip does it all.
"""

import ast
import os
import subprocess
import sys
from pathlib import Path

UV_RELEASE = "uv==0.13.15"
UV = Path(sys.executable).with_name("uv")
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
# By variable, since an index's URL may hold a password.
UV_NAMES = {
    "index-url": "UV_DEFAULT_INDEX",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
}


def pip_settings() -> dict[str, str]:
    listed = subprocess.run([*PIP, "config", "list"], capture_output=True, text=True, check=True).stdout
    pairs = [line.split("=", 1) for line in listed.splitlines()]
    return {
        key.removeprefix(section): ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")  # The later wins, as in pip.
        for key, value in pairs
        if key.startswith(section)
    }


def uv_environment(settings: dict[str, str]) -> dict[str, str]:
    # As pip does, take a pinned version from whichever index has it, and trust the system's certificates.
    environment = {"UV_INDEX_STRATEGY": "unsafe-best-match", "UV_SYSTEM_CERTS": "1", "UV_NO_CONFIG": "1"}
    for key in settings.keys() & UV_NAMES.keys():
        separator = "," if key == "find-links" else " "
        environment[UV_NAMES[key]] = separator.join(settings[key].split())
    if "no-index" in settings:
        environment["UV_OFFLINE"] = "1"
    return {**os.environ, **environment}


def install(arguments: list[str]) -> int:
    if not UV.exists():
        subprocess.run([*PIP, "install", "--quiet", "--quiet", "--only-binary=:all:", UV_RELEASE])
    if UV.exists():
        command = [str(UV), "pip", "install", "--quiet", "--python", sys.executable, *arguments]
        if subprocess.run(command, env=uv_environment(pip_settings())).returncode == 0:
            return 0
    print("Installing with pip instead of uv, which takes a minute or two ...", flush=True)
    return subprocess.run([*PIP, "install", "--quiet", *arguments]).returncode


if __name__ == "__main__":
    sys.exit(install(sys.argv[1:]))
