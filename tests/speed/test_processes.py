"""The supervisor and the queue's bell, with real processes and pipes."""

import os
import select
import signal
from pathlib import Path

import pytest
from kombu import Connection

from tests.helpers import wait_for
from tests.installations import kill_and_wait, parent_of
from tfengine import supervisor
from tfengine.process import Process
from tfengine.sandbox import Sandbox


@pytest.fixture
def start(tmp_path):
    def start(*command):
        process = Process(tmp_path / "run")
        process.start(list(command), cwd=tmp_path, environment={"PATH": os.defpath}, sandbox=Sandbox())
        return process

    return start


def test_a_command_leaves_its_exit_code_and_no_temporary_files(start):
    process = start("/bin/sh", "-c", "touch $TMPDIR/left; echo $TMPDIR; exit 3")

    assert (process.wait(60), process.exit_code) == (True, 3)
    wait_for(lambda: not Path(process.output().strip()).exists())


def test_a_killed_supervisors_temporary_directory_goes_once_its_command_has_ended(start):
    process = start("/bin/sh", "-c", "echo $TMPDIR; exec sleep 60")
    scratch, link = Path(wait_for(process.output).strip()), process.directory / supervisor.ENGINE_ID
    wait_for(link.is_symlink)
    kill_and_wait(parent_of(int(link.readlink().name)))
    assert (process.wait(0), scratch.exists()) == (False, True)

    process.kill()

    assert (process.wait(60), process.exit_code, scratch.exists()) == (True, None, False)


def test_a_program_that_cannot_start_says_why(start):
    process = start("/usr/bin/no-such-engine")

    assert (process.wait(60), process.exit_code) == (True, 127)
    assert process.output().startswith("Could not start /usr/bin/no-such-engine: [Errno 2]")


def test_a_command_does_not_inherit_the_signals_that_python_ignores(start):
    process = start("/bin/sh", "-c", "kill -PIPE $$")

    assert (process.wait(60), process.exit_code) == (True, -signal.SIGPIPE)


def test_the_tail_of_a_long_output_is_its_last_whole_lines(start):
    process = start("/usr/bin/seq", "100000", "400000")
    process.wait(60)

    lines = process.tail().splitlines()

    assert (lines[-1], {len(line) for line in lines}) == ("400000", {6})
    assert 100_000 < len(lines) < 200_000


def test_a_message_wakes_the_worker_that_waits_for_it(tmp_path):
    folders = dict.fromkeys(("data_folder_in", "data_folder_out", "control_folder"), str(tmp_path))
    options = {"transport": "cmp.file_queue:Transport", "transport_options": folders}
    with Connection(**options) as worker, Connection(**options) as web:
        inbox, outbox = worker.SimpleQueue("jobs"), web.SimpleQueue("jobs")
        outbox.put("before anyone listens")
        assert inbox.get(timeout=60).payload == "before anyone listens"
        with (tmp_path / "bell").open("rb", buffering=0) as bell:
            assert select.select([bell], [], [], 0)[0] == []

            outbox.put("now")

            assert select.select([bell], [], [], 0)[0] == [bell]
        assert inbox.get(timeout=60).payload == "now"
