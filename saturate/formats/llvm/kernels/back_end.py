"""LLVM's AMDGPU back end, from llvmlite.

It runs in a child process that stays alive, because LLVM ends its process on what it can't compile.
"""

import atexit
import json
import os
import select
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

from saturate.errors import UnsupportedError
from saturate.system.deadline import OutOfTime, seconds_until


class _Server:
    def __init__(self) -> None:
        self.complaints = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.complaints,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for its parent, and it ends with its input
        )

    def stop(self) -> str:
        """Gives LLVM's complaint, if it had one."""
        self.process.kill()
        self.process.communicate()
        with self.complaints as file:
            file.seek(0)
            lines = file.read().decode(errors="replace").splitlines()
        return next((line for line in lines if "error" in line.lower()), "it crashed")[:200]


_servers: dict[int, _Server] = {}
"""By process, so that a fork doesn't share its parent's."""
_lock = threading.Lock()


def start() -> None:
    """Lets LLVM load while the caller does something else."""
    with _lock:
        _server()


def _server() -> _Server:
    if os.getpid() not in _servers:
        _servers[os.getpid()] = _Server()
    return _servers[os.getpid()]


@atexit.register
def _stop() -> str:
    server = _servers.pop(os.getpid(), None)
    return server.stop() if server else ""


def later(module: str, processor: str, deadline: float | None = None) -> Future[str]:
    """As `assembly`, while the caller does something else."""
    waiter = ThreadPoolExecutor(1)
    future = waiter.submit(assembly, module, processor, deadline)
    waiter.shutdown(wait=False)
    return future


def assembly(module: str, processor: str, deadline: float | None = None) -> str:
    """What `llc -O3` prints for the text of a module."""
    with _lock:
        process, answer = _server().process, b""
        assert process.stdin and process.stdout
        try:
            process.stdin.write(json.dumps([module, processor]).encode() + b"\n")
            process.stdin.flush()
            if not select.select([process.stdout], [], [], deadline and seconds_until(deadline))[0]:
                raise OutOfTime
            answer = process.stdout.readline()
        finally:
            complaint = "" if answer else _stop()
    if not answer:
        raise UnsupportedError(f"LLVM can't compile it for {processor}: {complaint}")
    return str(json.loads(answer))


def _serve() -> None:
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()

    @cache
    def machine_for(triple: str, processor: str) -> Any:
        target = llvm.Target.from_triple(triple)
        machine = target.create_target_machine(cpu=processor, opt=3, reloc="pic", codemodel="default")
        machine.set_asm_verbosity(True)
        return machine

    for line in sys.stdin.buffer:
        text, processor = json.loads(line)
        with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
            module.verify()
            print(json.dumps(machine_for(module.triple, processor).emit_assembly(module)), flush=True)


if __name__ == "__main__":
    _serve()
