"""Whatever ends a run, its files are all the old ones or all the new ones, and nothing else is left behind."""

import signal
import subprocess

import numpy as np
import pytest

PROGRAM = "out a, b: f32[N]; a[i] = 1; b[i] = i"
FORMATS = ["npy", "npz", "safetensors", "csv"]

# Sends the process $SIGNAL after the call that $AFTER names has been made $CALLS times. With $LIKE_NFS, no file can be
# made without a name. With $LIKE_A_DRIVER, the signal lands on a thread that blocks none.
INTERRUPTER = """
#include <dlfcn.h>
#include <errno.h>
#include <linux/fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void* take_signal(void* unused) {
  pthread_sigmask(SIG_SETMASK, &(sigset_t){0}, NULL);
  raise(atoi(getenv("SIGNAL")));
  return unused;
}

static void interrupt(void) {
  pthread_t driver;
  if (!getenv("LIKE_A_DRIVER")) kill(getpid(), atoi(getenv("SIGNAL")));
  else if (pthread_create(&driver, NULL, take_signal, NULL) == 0) pthread_join(driver, NULL);
}

static long after(const char* call, long result) {
  static int calls;
  if (!strcmp(call, getenv("AFTER")) && ++calls == atoi(getenv("CALLS"))) interrupt();
  return result;
}

#define PASS(call, ...) after(#call, ((__typeof__(&call))dlsym(RTLD_NEXT, #call))(__VA_ARGS__))
ssize_t write(int file, const void* bytes, size_t count) { return PASS(write, file, bytes, count); }
int fsync(int file) { return PASS(fsync, file); }
int rename(const char* from, const char* to) { return PASS(rename, from, to); }

int open(const char* path, int flags, mode_t mode) {
  if (getenv("LIKE_NFS") && (flags & O_TMPFILE) == O_TMPFILE) return errno = EOPNOTSUPP, -1;
  return PASS(open, path, flags, mode);
}
"""


@pytest.fixture(scope="module")
def interrupt(tmp_path_factory):
    """Gives the environment for a run that gets that signal after that call."""
    library = tmp_path_factory.mktemp("interrupter") / "interrupter.so"
    command = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-x", "c", "-", "-ldl", "-pthread", "-o", library]
    subprocess.run(command, input=INTERRUPTER, text=True, check=True)
    preload = {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}
    return lambda sent, call, calls=1: preload | {"SIGNAL": int(sent), "AFTER": call, "CALLS": calls}


def run_over_old_files(sandbox, folder, outputs, *arguments, size=10_000, **options):
    """Returns how it ended, and whether each file that the folder then has is as it was."""
    (sandbox.path / "p.aj").write_text(PROGRAM)
    for name in outputs:
        (folder / name).write_text("old")
        arguments += ("--trace", f"disk/{name}") if name.endswith(".json") else ("-o", f"{name[0]}=disk/{name}")
    ended = sandbox.run("run", "p.aj", f"N={size}", "--backend", "tcc", *arguments, **options)
    return ended, {file.name: file.read_bytes() == b"old" for file in folder.iterdir()}


@pytest.fixture
def disk(sandbox):
    (sandbox.path / "disk").mkdir()
    return sandbox.path / "disk"


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_disk_that_fills_with_the_second_file(sandbox, suffix):
    outputs = ["a.npy", f"b.{suffix}"]
    ended, is_old = run_over_old_files(sandbox, sandbox.mount("disk", "size=64k"), outputs)
    assert ended.returncode == 1 and f"disk/b.{suffix}: cannot write it: No space left" in ended.stderr
    assert is_old == dict.fromkeys(outputs, True)


def test_a_disk_with_no_room_for_a_trace(sandbox):
    ended, is_old = run_over_old_files(sandbox, sandbox.mount("disk", "size=64k"), ["t.json"], "--repeat", 2000, size=1)
    assert ended.returncode == 1 and "disk/t.json: cannot write it: No space left" in ended.stderr
    assert is_old == {"t.json": True}


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("name", [*(f"b.{suffix}" for suffix in FORMATS), "t.json"])
def test_a_signal_while_a_file_is_written(sandbox, disk, interrupt, name, sent):
    ended, is_old = run_over_old_files(sandbox, disk, [name], env=interrupt(sent, "write"))
    assert (ended.returncode, is_old) == (-sent, {name: True})


def test_a_kill_once_every_file_is_written(sandbox, disk, interrupt):
    ended, is_old = run_over_old_files(sandbox, disk, ["a.npy", "b.npz"], env=interrupt(signal.SIGKILL, "fsync", 2))
    assert (ended.returncode, is_old) == (-signal.SIGKILL, {"a.npy": True, "b.npz": True})


@pytest.mark.parametrize("taker", [{}, {"LIKE_A_DRIVER": 1}], ids=["any thread", "a driver's thread"])
def test_ctrl_c_between_two_renames_waits_for_the_second(sandbox, disk, interrupt, taker):
    environment = interrupt(signal.SIGINT, "rename") | taker
    ended, is_old = run_over_old_files(sandbox, disk, ["a.npy", "b.npz"], env=environment)
    assert (ended.returncode, is_old) == (-signal.SIGINT, {"a.npy": False, "b.npz": False})
    assert np.array_equal(np.load(disk / "b.npz")["b"], np.arange(10_000))


def test_where_files_must_have_names_only_a_signal_leaves_one_behind(sandbox, interrupt):
    disk, outputs, nfs = sandbox.mount("disk", "size=64k"), ["a.npy", "b.npz"], {"LIKE_NFS": 1}
    ended, is_old = run_over_old_files(sandbox, disk, outputs, env=interrupt(0, "write") | nfs)
    assert (ended.returncode, is_old) == (1, dict.fromkeys(outputs, True))
    ended, is_old = run_over_old_files(sandbox, disk, outputs, size=10, env=interrupt(0, "write") | nfs)
    assert (ended.returncode, is_old) == (0, dict.fromkeys(outputs, False))
    _, is_old = run_over_old_files(sandbox, disk, outputs, size=10, env=interrupt(signal.SIGKILL, "write") | nfs)
    assert is_old["a.npy"] and is_old["b.npz"] and len(is_old) == 3


@pytest.mark.parametrize("flag", [("-o", "b=link.csv"), ("--trace", "link.json")])
def test_the_file_behind_standard_output_is_not_replaced(sandbox, flag):
    (sandbox.path / "p.aj").write_text(PROGRAM)
    (sandbox.path / flag[1].removeprefix("b=")).symlink_to("/proc/self/fd/1")  # As /dev/stdout is.
    log = sandbox.path / "log"
    log.write_text("earlier")
    with log.open("a") as appended:
        ended = sandbox.run("run", "p.aj", "N=2", "--backend", "tcc", *flag, stdout=appended)
    assert ended.returncode == 1 and "it is an open descriptor" in ended.stderr
    assert log.read_text() == "earlier"
