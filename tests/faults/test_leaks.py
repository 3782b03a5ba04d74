"""Programs that are compiled, run and dropped leave nothing in the process."""

import json

import pytest

# Prints what the process holds after a warm-up, and again after that many more programs, no two of them alike.
CHURN = """
import ctypes, json, os, sys
import numpy as np
import arrayjit

class Mallinfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped e f in_use g h".split()]

libc = ctypes.CDLL(None)
libc.mallinfo2.restype = Mallinfo

def held():
    heap = libc.mallinfo2()
    return {
        "heap": heap.in_use + heap.mapped,
        "resident": int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE"),
        "mappings": len(open("/proc/self/maps").readlines()),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "threads": len(os.listdir("/proc/self/task")),
    }

def churn(numbers):
    for number in numbers:
        backend = ["sync", "native", "multicore", "pipes"][number % 4] + "_" + sys.argv[1]
        add = arrayjit.jit(f"in x; out y; y = x + {number}", backend=backend)
        bound = add.bind(x=np.int64(1))
        bound.run("main")
        assert add(x=np.int64(1)) == bound.results() == number + 1

warm_up, count = map(int, sys.argv[2:])
churn(range(warm_up))
before = held()
churn(range(warm_up, warm_up + count))
print(json.dumps({name: after - before[name] for name, after in held().items()}))
"""

KIB = 1 << 10
slow = pytest.mark.slow
pytestmark = pytest.mark.no_asan("freed memory is held back")


@pytest.mark.parametrize(
    ("plugin", "warm_up", "count"),
    [
        ("tcc", 100, 600),
        ("x86", 100, 600),
        ("cc", 8, 20),
        ("tiered", 8, 20),
        ("gccjit", 8, 20),
        pytest.param("tcc", 100, 10_000, marks=slow),
        pytest.param("x86", 100, 10_000, marks=slow),
        pytest.param("cc", 100, 10_000, marks=slow),
        pytest.param("gccjit", 100, 1000, marks=slow),
    ],
)
def test_memory_mappings_and_descriptors_stay_flat(sandbox, plugin, warm_up, count):
    listed = json.loads(sandbox.run("backends", "--json").stdout)
    if any(entry["name"] == plugin and not entry["available"] for entry in listed):
        pytest.skip(f"{plugin} is not available")
    ended = sandbox.python(CHURN, plugin, warm_up, count, timeout=3000 if count >= 1000 else 300)
    assert ended.returncode == 0, ended.stderr
    growth = json.loads(ended.stdout)
    print(plugin, count, growth)
    assert growth["descriptors"] == 0
    assert growth["threads"] <= 1  # One that has done its work may not be gone yet.
    assert not list(sandbox.tmp.iterdir())
    # These allowances do not grow with the count. They are for the C library's arenas and its spare blocks and stacks.
    assert growth["mappings"] <= 12
    assert growth["heap"] <= 128 * KIB
    assert growth["resident"] <= 4096 * KIB
