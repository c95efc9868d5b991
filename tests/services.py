"""A real PostgreSQL and a real Redis, on free loopback ports, with their data in temporary directories."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import redis

from tests.helpers import wait_for
from tests.stack import free_port

# PostgreSQL refuses to run as root.
AS_OWNER = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.getuid() == 0 else {}


def program(name):
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    assert found, f"This test needs `{name}`. On Debian: apt-get install postgresql redis-server"
    return found


class Postgres:
    def __init__(self, directory):
        self.directory, self.port = directory, free_port()
        self.url = self.url_of("postgres")
        self.numbers = itertools.count(1)
        if AS_OWNER:
            shutil.chown(directory, "postgres", "postgres")
        self.run("initdb", "-D", "data", "-U", "terrashelf", "-A", "trust", "-E", "UTF8", "--no-sync")

    def url_of(self, database):
        return f"postgres://terrashelf@127.0.0.1:{self.port}/{database}"

    def run(self, name, *arguments):
        result = subprocess.run(
            [program(name), *arguments], cwd=self.directory, capture_output=True, text=True, **AS_OWNER
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off"
        self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options, "--wait")

    def stop(self):
        if (self.directory / "data" / "postmaster.pid").exists():
            self.run("pg_ctl", "stop", "-D", "data", "--mode=fast", "--wait")

    def create_database(self):
        """Returns the URL of a new, empty database."""
        name = f"terrashelf_{next(self.numbers)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url_of(name)

    def dump(self, url):
        return self.run("pg_dump", url)


class Redis:
    """Keeps an append-only file, as in production, so what it holds outlives a restart."""

    def __init__(self, directory, configuration):
        self.directory, self.port = directory, free_port()
        (directory / "redis.conf").write_text(configuration)
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.process = None

    def client(self):
        return redis.Redis.from_url(self.url)

    def answers(self):
        assert self.process.poll() is None, (self.directory / "log").read_text()
        try:
            with self.client() as client:
                return client.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False

    def start(self):
        options = f"redis.conf --bind 127.0.0.1 --port {self.port} --appendfsync no --logfile log"
        self.process = subprocess.Popen([program("redis-server"), *options.split()], cwd=self.directory)
        wait_for(self.answers)

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(30)

    def flush(self):
        with self.client() as client:
            client.flushall()


@contextmanager
def running(kind, *arguments):
    # Not pytest's tmp_path, which the postgres user cannot enter.
    with tempfile.TemporaryDirectory(prefix=f"terrashelf-{kind.__name__.lower()}-") as directory:
        service = kind(Path(directory), *arguments)
        try:
            service.start()
            yield service
        finally:
            service.stop()


def running_postgres():
    return running(Postgres)


def running_redis(configuration="appendonly yes"):
    return running(Redis, configuration)
