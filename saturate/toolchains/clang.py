"""Runs a HIP compile with the optimizer between the middle and back ends of its device code.

It asks the driver for its commands and runs them itself. Whenever one fails, the user's own command runs
instead, so errors and exit statuses are always the compiler's.
"""

import base64
import importlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from saturate.formats.llvm.kernels.programs import complaint_in
from saturate.formats.llvm.kernels.splicing import kernel_symbols
from saturate.system.files import write_bytes
from saturate.system.stopping import undone_on_exit
from saturate.toolchains.clang_jobs import TO_BITCODE, TO_OBJECT, TO_TEXT, DriverPlan, Job, plan_of
from saturate.toolchains.request import HookSettings, KernelGain, Request, is_switched_off, reason_of

NOT_FOUND, NOT_EXECUTABLE = 127, 126
_MAY_BE_HIP = re.compile(
    r"@.*|.*\.(hipi?|cu)|(-x|--language=)?hip(-cpp-output)?|--(offload|cuda-gpu)-arch=.*"
)
_WRITTEN_BY_THE_DRIVER = ("-MJ", "-gen-cdb-fragment-path", "-fproc-stat-report")
_USE_ORDER = re.compile(r"^ *uselistorder.*\n", re.MULTILINE)


class _JobFailed(Exception):
    pass


def launch(command: Sequence[str], settings: Callable[[], HookSettings]) -> int:
    """Gives the compiler's exit status, which is negative if a signal ended it."""
    is_hip = "hipcc" in os.path.basename(command[0]) or any(map(_MAY_BE_HIP.fullmatch, command[1:]))
    if not is_hip or "-###" in command or is_switched_off():
        return _as_given(command, None)
    build = _Build(settings)
    threading.Thread(target=_load_the_cache, daemon=True).start()
    try:
        is_done, trouble = build.attempt(command), ""
    except Exception as error:
        is_done, trouble = False, reason_of(error)
    if is_done:
        return build.finish(command)
    if not (status := _as_given(command, build.given)) and trouble:
        _warn(f"the device code is left unchanged: {trouble}")
    return status


def _load_the_cache() -> None:
    """While clang works, since this is much of what a hit adds."""
    with suppress(Exception):  # it will be met again
        from saturate.system.disk_cache import CacheFolder
        from saturate.toolchains.optimizing import version

        version(), CacheFolder("kernels"), importlib.import_module("saturate.toolchains.journal")


def _warn(message: str) -> None:
    with suppress(OSError):
        print(f"saturate: warning: {message}", file=sys.stderr)


def _run(command: Sequence[str], given: bytes | None, **options: Any) -> tuple[int, bytes, bytes]:
    """The command keeps our open files, among which is make's job server."""
    source = None if given is None else subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=source, close_fds=False, **options) as process,
        undone_on_exit(lambda: process.send_signal(signal.SIGTERM)),
    ):
        output, messages = process.communicate(given)
    return process.returncode, output, messages


def _as_given(command: Sequence[str], given: bytes | None) -> int:
    try:
        return _run(command, given)[0]
    except OSError as error:
        print(f"saturate: {command[0]}: {error.strerror}", file=sys.stderr)
        return NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE


class _Build:
    """Holds back what the commands print until all have succeeded."""

    def __init__(self, settings: Callable[[], HookSettings]) -> None:
        self._settings, self._output, self._messages = settings, b"", b""
        self._gains: list[KernelGain] = []
        self._sources: dict[str, None] = {}
        self.given: bytes | None = None
        """Standard input, if that has been read."""

    def attempt(self, command: Sequence[str]) -> bool:
        """False if there is nothing to optimize."""
        self._folder = tempfile.mkdtemp(prefix="saturate-")
        self._environment = os.environ | {"TMPDIR": self._folder}
        with undone_on_exit(lambda: shutil.rmtree(self._folder, ignore_errors=True)):
            if not (plan := plan_of(command, self._environment)) or not (actions := _actions(plan)):
                return False
            if option := next((x for x in command if x.startswith(_WRITTEN_BY_THE_DRIVER)), None):
                raise _JobFailed(f"only clang's driver can follow {option}")
            self._messages = os.fsencode(plan.messages)
            colours = ("-fcolor-diagnostics",) * _has_colours(command)
            for job in plan.jobs:
                own = Job((*job.words[:2], *colours, *job.words[2:])) if job.is_compile else job
                if job in actions:
                    self._device(own, actions[job])
                else:
                    self._do(own)
        return True

    def _do(self, job: Job) -> None:
        given = None
        if job.words[-1] == "-" and job.words[-2] != "-o" and self.given is None:
            given = self.given = sys.stdin.buffer.read()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        status, output, messages = _run(job.words, given, env=self._environment, **pipes)
        if status:
            raise _JobFailed(complaint_in(messages.decode(errors="replace"), f"{job.words[0]} failed"))
        self._output, self._messages = self._output + output, self._messages + messages

    def _device(self, job: Job, action: str) -> None:
        module = Path(self._folder, "device.ll")
        self._do(job.first_half(str(module)))
        from saturate.toolchains.optimizing import optimized

        result = text = _USE_ORDER.sub("", module.read_bytes().decode(errors="surrogateescape"))
        source = job.value("-main-file-name") if job.value("-x") == "ir" else job.words[-1]
        if kernel_symbols(text):
            request = Request(text, job.value("-target-cpu"), job.back_end(), self._settings())
            result, gains = optimized(request, source)
            self._gains += gains
        self._sources[f"{source} {job.value('-target-cpu')}"] = None
        made = result.encode(errors="surrogateescape")
        if action == TO_TEXT:
            self._deliver(job.value("-o"), made)
            return
        if result != text:
            module.write_bytes(made)
        self._do_cached(job.second_half(str(module), job.action if result == text else action), module)

    def _deliver(self, output: str, data: bytes) -> None:
        if output in ("-", "/dev/stdout"):
            self._output += data
        else:
            write_bytes(output, data)

    def _do_cached(self, job: Job, module: Path) -> None:
        """The back end's output is cached too, because rewritten kernels are larger and take it longer."""
        from saturate.system.disk_cache import DiskCache

        output, kept = job.value("-o"), DiskCache("kernels")
        words = [word for word in job.words if word not in (output, str(module))]
        key = f"{job.back_end()} {words} {module.read_bytes().decode('latin-1')}"
        if found := kept.get(key):
            self._deliver(output, base64.b64decode(found))
            return
        printed, messages = len(self._output), self._messages
        self._do(job)
        made = self._output[printed:] or (Path(output).read_bytes() if os.path.isfile(output) else b"")
        if made and self._messages == messages and not job.writes_more:
            kept.put(key, base64.b64encode(made).decode())

    def finish(self, command: Sequence[str]) -> int:
        from saturate.toolchains.journal import record_compile
        from saturate.toolchains.optimizing import complaints

        sys.stderr.buffer.write(self._messages)
        sys.stderr.buffer.flush()
        for _, message in complaints(self._gains):
            _warn(message)
        record_compile(", ".join([*self._sources, Job(tuple(command)).value("-o")]), self._gains)
        sys.stdout.buffer.write(self._output)
        return 0


def _actions(plan: DriverPlan) -> dict[Job, str]:
    """The jobs to cut in two, each with what its second half makes of rewritten kernels.

    IR goes through the middle end again when it is linked, which would undo our choices. So it is left alone,
    unless it is text to read, or a whole device program that the same command links. That becomes an object.
    """
    found, words = {}, [word for job in plan.jobs for word in job.words]
    for job in (job for job in plan.jobs if job.is_for_device and not job.is_for_linking):
        if job.action != TO_BITCODE:
            found[job] = job.action
        elif any(word.startswith(f"--image=file={job.value('-o')},") for word in words):
            found[job] = TO_OBJECT
    return found


def _has_colours(command: Sequence[str]) -> bool:
    """As the driver would have decided, had its messages not gone into our pipe."""
    is_chosen = any("color-diagnostics" in word or "diagnostics-color" in word for word in command)
    is_wanted = os.environ.get("TERM", "dumb") != "dumb" and not os.environ.get("NO_COLOR")
    return is_wanted and not is_chosen and sys.stderr.isatty()
