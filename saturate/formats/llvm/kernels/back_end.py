"""Runs LLVM's AMDGPU back end: the one in llvmlite, or the user's own.

Each runs in a child process that stays alive, because LLVM ends its process on what it can't compile, and
because two builds of LLVM don't get along in one.
"""

import atexit
import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from queue import SimpleQueue
from typing import Any

from saturate.errors import UnsupportedError
from saturate.formats.llvm.kernels.programs import CRASHED, TRIPLE, BackEnd, complaint_in
from saturate.system.deadline import OutOfTime, seconds_until

BOOTSTRAP = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


@dataclass(frozen=True)
class BundledBackEnd:
    """As `llc -O3`."""

    def load(self) -> None:
        _llvmlite()

    def compile(self, module: str, processor: str) -> str:
        llvm = _llvmlite()
        with llvm.create_context() as context, llvm.parse_assembly(module, context) as parsed:
            parsed.verify()
            return str(_machine_for(parsed.triple, processor).emit_assembly(parsed))


BUNDLED = BundledBackEnd()


def bundled_middle_end(module: str, processor: str) -> str:
    """As `opt -O2`, in this process."""
    llvm, machine = _llvmlite(), _machine_for(TRIPLE, processor)
    with llvm.create_context() as context, llvm.parse_assembly(module, context) as parsed:
        parsed.verify()
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
        passes.getModulePassManager().run(parsed, passes)
        parsed.triple, parsed.data_layout = TRIPLE, str(machine.target_data)
        return str(parsed)


@cache
def _llvmlite() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm


@cache
def _machine_for(triple: str, processor: str) -> Any:
    target = _llvmlite().Target.from_triple(triple)
    machine = target.create_target_machine(cpu=processor, opt=3, reloc="pic", codemodel="default")
    machine.set_asm_verbosity(True)
    return machine


class _Server:
    def __init__(self, back_end: BackEnd) -> None:
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-c", BOOTSTRAP, *map(os.fspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
            start_new_session=True,  # Ctrl-C is for its parent, and it ends with its input
        )
        self._send(back_end)

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # then no answer comes
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def ask(self, request: tuple[BackEnd, str, str], deadline: float | None) -> str | UnsupportedError | None:
        """None if the process has died."""
        assert self._process.stdout
        self._send(request)
        if not select.select([self._process.stdout], [], [], deadline and seconds_until(deadline))[0]:
            raise OutOfTime
        try:
            answer: str | UnsupportedError = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            return None
        return answer

    def stop(self) -> str:
        """Gives LLVM's complaint, if it had one."""
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        with self._complaints as file:
            file.seek(0)
            return complaint_in(file.read().decode(errors="replace"), CRASHED)


_servers: dict[tuple[int, type[BackEnd]], _Server] = {}
"""By process too, so that a fork doesn't share its parent's."""
_lock = threading.Lock()


def start(back_end: BackEnd) -> None:
    """Lets LLVM load while the caller does something else."""
    with _lock:
        _server(back_end)


def assembly(back_end: BackEnd, module: str, processor: str, deadline: float | None = None) -> str:
    """Raises UnsupportedError if LLVM can't compile the text."""
    with _lock:
        server, answer = _server(back_end), None
        try:
            answer = server.ask((back_end, module, processor), deadline)
        finally:
            if answer is None:
                answer = UnsupportedError(_servers.pop((os.getpid(), type(back_end))).stop())
    if isinstance(answer, UnsupportedError):
        raise UnsupportedError(f"LLVM can't compile it for {processor}: {answer}")
    return answer


def later(back_end: BackEnd, module: str, processor: str, deadline: float | None = None) -> Future[str]:
    """As `assembly`, while the caller does something else."""
    waiter = ThreadPoolExecutor(1)
    future = waiter.submit(assembly, back_end, module, processor, deadline)
    waiter.shutdown(wait=False)
    return future


def _server(back_end: BackEnd) -> _Server:
    if (key := (os.getpid(), type(back_end))) not in _servers:
        _servers[key] = _Server(back_end)
    return _servers[key]


@atexit.register
def _stop() -> None:
    for key in [key for key in _servers if key[0] == os.getpid()]:
        _servers.pop(key).stop()


def serve() -> None:
    """The child's main loop. It ends with its parent, even in the middle of a compile."""
    requests, answers = SimpleQueue[Any](), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that no library prints into an answer

    def listen() -> None:
        try:
            with os.fdopen(os.dup(0), "rb") as pipe:
                while True:
                    requests.put(pickle.load(pipe))
        finally:
            os.killpg(0, signal.SIGKILL)

    threading.Thread(target=listen, daemon=True).start()
    requests.get().load()
    while True:
        back_end, module, processor = requests.get()
        try:
            answer = back_end.compile(module, processor)
        except Exception as error:
            answer = UnsupportedError(complaint_in(str(error), " ".join(str(error).split())))
        pickle.dump(answer, answers)
        answers.flush()
