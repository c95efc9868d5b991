"""Runs pytest on a PostgreSQL and a Redis of its own: python -m tests.on_services [PYTEST ARGUMENTS]."""

import os
import subprocess
import sys

import django

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.services import running_postgres, running_redis

    with running_postgres() as postgres, running_redis() as redis:
        services = {"TEST_DATABASE_URL": postgres.url, "TEST_REDIS_URL": redis.url.removesuffix("/0")}
        result = subprocess.run([sys.executable, "-m", "pytest", *sys.argv[1:]], env=os.environ | services)
    sys.exit(result.returncode)
