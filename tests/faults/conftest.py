"""The `sandbox` fixture, in which a test runs the built command or the Python package as a process of its own."""

import contextlib
import os
import resource
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

HANG_SECONDS = 120
HAS_ASAN = "libasan" in os.environ.get("LD_PRELOAD", "")


class Sandbox:
    """A working folder, `path`, with its own `home`, `tmp` and `cache`. The cache's folder is not made."""

    def __init__(self, path):
        self.path, self.home, self.tmp = path, path / "home", path / "tmp"
        self.cache = self.home / ".cache" / "arrayjit"
        self.home.mkdir(mode=0o700)
        self.tmp.mkdir(mode=0o700)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("ARRAYJIT_", "XDG_"))}
        self.env |= {"HOME": str(self.home), "TMPDIR": str(self.tmp)}
        self._started = []
        self._enter = []  # The command that joins the mount namespace, once there is one.
        self._root = Path("/")

    def configure(self, text):
        """Writes the user's config file."""
        file = self.home / ".config" / "arrayjit" / "config.yaml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text))

    def mount(self, folder, options="rw"):
        """Mounts a tmpfs, with options such as "size=64k" or "noexec", that only this sandbox's later processes see.

        Returns the path by which the test itself can reach it. Skips the test where namespaces are not allowed.
        """
        if not self._enter:
            holder = self.spawn(["unshare", "--map-root-user", "--mount", "sh", "-c", "echo ready; exec sleep 1d"])
            if not holder.stdout.readline():
                pytest.skip(f"no mount namespace: {holder.stderr.read().strip()}")
            self._enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials", "--wd"]
            self._root = Path(f"/proc/{holder.pid}/root")
        folder = self.path / folder
        folder.mkdir(parents=True, exist_ok=True)
        mounted = self.finish(self.spawn(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder]))
        if mounted.returncode != 0:
            pytest.skip(f"no tmpfs: {mounted.stderr.strip()}")
        return self._root / folder.relative_to("/")

    def spawn(self, command, *, env=None, limits=None, **options):
        """Starts any command, as the leader of a process group, with pipes for its output.

        `env` adds variables, and removes those that are None. `limits` is such as {resource.RLIMIT_AS: 1 << 30}.
        """
        if HAS_ASAN and resource.RLIMIT_AS in (limits or {}):
            pytest.skip("AddressSanitizer reserves terabytes of address space")

        def prepare():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell has its background jobs ignore it.
            for kind, limit in (limits or {}).items():
                resource.setrlimit(kind, (limit, limit))

        variables = {name: str(value) for name, value in (self.env | (env or {})).items() if value is not None}
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        command = [*self._enter, *map(str, command)]
        process = subprocess.Popen(
            command, cwd=self.path, env=variables, text=True, preexec_fn=prepare, start_new_session=True, **options
        )
        self._started.append(process)
        return process

    @staticmethod
    def finish(process, timeout=HANG_SECONDS):
        """Waits for a started process, and returns its `returncode`, `stdout` and `stderr`."""
        output = process.communicate(timeout=timeout)
        return subprocess.CompletedProcess(process.args, process.returncode, *output)

    def start(self, *arguments, **options):
        """Starts `arrayjit`, with the options of `spawn`."""
        return self.spawn([os.environ["ARRAYJIT_BINARY"], *arguments], **options)

    def run(self, *arguments, **options):
        """Runs `arrayjit` to its end."""
        return self.finish(self.start(*arguments, **options))

    def python(self, script, *arguments, timeout=HANG_SECONDS, **options):
        """Runs a script, which may import the package, to its end."""
        command = [sys.executable, "-B", "-c", textwrap.dedent(script), *arguments]
        return self.finish(self.spawn(command, **options), timeout)

    def close(self):
        for process in self._started:
            with process, contextlib.suppress(ProcessLookupError):
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)


def pytest_runtest_setup(item):
    if HAS_ASAN and (mark := item.get_closest_marker("no_asan")):
        pytest.skip(f"under AddressSanitizer, {mark.args[0]}")


@pytest.fixture
def sandbox(tmp_path):
    with contextlib.closing(Sandbox(tmp_path)) as made:
        yield made
