"""A provider's process, and the gRPC channel to it."""

import base64
import os
import shutil
import signal
import ssl
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path
from typing import IO

# gRPC reads this on import. No child of ours uses its parent's channel, and its fork handlers can hang.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import grpc

from tfengine.sandbox import Sandbox
from tfengine.supervisor import confine
from tfplugin.errors import ProviderError, ProviderTimeoutError

_HANDSHAKE = {
    # Public, and the same for every provider. It only tells the program that a client started it.
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5,6",
}
_QUIET = {"TF_LOG_SDK": "off", "TF_LOG_PROVIDER": "off"}
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", 256 << 20),
    ("grpc.enable_http_proxy", 0),
    ("grpc.default_authority", "localhost"),
    ("grpc.ssl_target_name_override", "localhost"),
]
# Providers ignore the death of their parent. This leads their process group, and ends it when our end
# of its input closes, which it does even if we are killed.
_WATCHDOG = 'read _; rm -rf "$0"; kill -s KILL 0'
_GRACE_SECONDS = 2
_TAIL_BYTES = 2000


class Plugin:
    def __init__(
        self,
        binary: Path,
        *,
        environment: Mapping[str, str],
        directory: Path | None,
        sandbox: Sandbox | None,
        debug: bool,
        timeout: float,
    ) -> None:
        self.name = binary.name
        with ExitStack() as stack:
            self._stack = stack
            self._output = stack.enter_context(tempfile.TemporaryFile())
            self._errors = stack.enter_context(tempfile.TemporaryFile())
            self._start(binary.absolute(), environment, directory, sandbox, debug)
            self._connect(self._first_line(timeout))
            self._stack = stack.pop_all()

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    def call(self, method: str, request: bytes, timeout: float) -> bytes:
        if not self.is_running:
            raise self._failure("is no longer running")
        try:
            return self._channel.unary_unary(method)(request, timeout=timeout)
        except grpc.RpcError as error:
            name = method.rpartition("/")[2]
            if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                raise ProviderTimeoutError(f"{self.name} did not answer {name} in {timeout:g} s.") from None
            raise self._failure(f"failed in {name}: {error.details()}") from None

    def close(self) -> bool:
        """True if it ended without being killed."""
        if self.is_running:
            # It may well exit before it answers.
            with suppress(ProviderError):
                self.call("/plugin.GRPCController/Shutdown", b"", _GRACE_SECONDS)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_GRACE_SECONDS)
        has_ended = not self.is_running
        self._stack.close()
        return has_ended

    def _start(
        self,
        binary: Path,
        environment: Mapping[str, str],
        directory: Path | None,
        sandbox: Sandbox | None,
        debug: bool,
    ) -> None:
        # Private and short: the socket has no other protection, and its path has a limit.
        scratch = tempfile.mkdtemp(prefix="tfp-")
        self._stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        watchdog = self._stack.enter_context(
            subprocess.Popen(["/bin/sh", "-c", _WATCHDOG, scratch], stdin=subprocess.PIPE, process_group=0)
        )
        own = {
            "TMPDIR": scratch,
            "PLUGIN_UNIX_SOCKET_DIR": scratch,
            **_HANDSHAKE,
            **({} if debug else _QUIET),
        }
        sandbox = sandbox and sandbox.allowing(readable=[binary], writable=[Path(scratch)])
        with sandbox.ruleset() if sandbox else nullcontext() as ruleset:
            try:
                # Files, not pipes: a provider hangs once a pipe is full.
                self.process = subprocess.Popen(
                    [binary],
                    cwd=directory or (scratch if sandbox else None),
                    env={"HOME": scratch, **environment, **own},
                    stdin=subprocess.DEVNULL,
                    stdout=self._output,
                    stderr=None if debug else self._errors,
                    process_group=watchdog.pid,
                    preexec_fn=confine(ruleset),
                )
            except OSError as error:
                raise ProviderError(f"{self.name} could not be started: {error.strerror}.") from error
        self._stack.callback(self._kill, watchdog.pid)

    def _kill(self, group: int) -> None:
        os.killpg(group, signal.SIGKILL)
        self.process.kill()
        self.process.wait()

    def _first_line(self, timeout: float) -> str:
        deadline = time.monotonic() + timeout
        while b"\n" not in (written := os.pread(self._output.fileno(), 1 << 16, 0)):
            if not self.is_running:
                raise self._failure(f"ended with status {self.process.returncode}, and served no provider")
            if time.monotonic() > deadline:
                raise ProviderTimeoutError(f"{self.name} did not start serving in {timeout:g} s.")
            time.sleep(0.005)
        return written.partition(b"\n")[0].decode(errors="replace").strip()

    def _connect(self, handshake: str) -> None:
        match handshake.split("|"):
            case ["1", "5" | "6" as protocol, "unix", socket, "grpc", *rest]:
                self.protocol = int(protocol)
            case ["1", protocol, network, *_]:
                raise self._failure(
                    f"speaks protocol {protocol} over {network}, not 5 or 6 over a socket file"
                )
            case _:
                raise self._failure(f"is not a Terraform provider: it began with {handshake[:200]!r}")
        if rest and rest[0]:
            certificate = ssl.DER_cert_to_PEM_cert(base64.b64decode(rest[0] + "=="))
            trusted = grpc.ssl_channel_credentials(certificate.encode())
            self._channel = grpc.secure_channel(f"unix:{socket}", trusted, _CHANNEL_OPTIONS)
        else:
            self._channel = grpc.insecure_channel(f"unix:{socket}", _CHANNEL_OPTIONS)
        self._stack.callback(self._channel.close)

    def _failure(self, what: str) -> ProviderError:
        return ProviderError(f"{self.name} {what}.\n{_tail(self._errors)}".strip())


def _tail(file: IO[bytes]) -> str:
    if file.closed:
        return ""
    start = max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES)
    return os.pread(file.fileno(), _TAIL_BYTES, start).decode(errors="replace")
