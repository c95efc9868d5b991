import threading
from contextlib import suppress

from django.db import connection

from common.errors import Refused


def in_thread(function):
    def call():
        try:
            function()
        finally:
            connection.close()

    thread = threading.Thread(target=call)
    thread.start()
    return thread


def at_once(*functions):
    """Call each in a thread of its own. Returns the indexes of those that were not refused."""
    barrier, accepted = threading.Barrier(len(functions)), []

    def call(index):
        barrier.wait()
        with suppress(Refused):
            functions[index]()
            accepted.append(index)

    for thread in [in_thread(lambda index=index: call(index)) for index in range(len(functions))]:
        thread.join()
    return accepted
