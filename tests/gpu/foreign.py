"""Another library on the same GPU, with a stream of its own. It calls the driver that the plugin has loaded."""

import ctypes
import re
from pathlib import Path

import numpy as np

# What each driver calls them. A name with _v2 is what cuda.h makes of the plain one.
CALLS = {
    "allocate": ("cuMemAlloc_v2", "hipMalloc"),
    "free": ("cuMemFree_v2", "hipFree"),
    "memory": ("cuMemGetInfo_v2", "hipMemGetInfo"),
    "upload": ("cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync"),
    "download": ("cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync"),
    "copy": ("cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync"),
    "make_stream": ("cuStreamCreate", "hipStreamCreateWithFlags"),
    "drop_stream": ("cuStreamDestroy_v2", "hipStreamDestroy"),
    "wait": ("cuStreamSynchronize", "hipStreamSynchronize"),
    "follow": ("cuStreamWaitEvent", "hipStreamWaitEvent"),
    "make_event": ("cuEventCreate", "hipEventCreateWithFlags"),
    "drop_event": ("cuEventDestroy_v2", "hipEventDestroy"),
    "record": ("cuEventRecord", "hipEventRecord"),
}
NON_BLOCKING = 1


class VersionedTensor(ctypes.Structure):
    """The start of DLPack's DLManagedTensorVersioned."""

    _fields_ = (("header", ctypes.c_uint64 * 4), ("data", ctypes.c_uint64), ("device", ctypes.c_int32 * 2))


def tensor_in(capsule):
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return VersionedTensor.from_address(
        pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    )


class Library:
    def __init__(self, plugin):
        self.plugin, self.is_hip = plugin, plugin == "hip"
        self.device = (10 if self.is_hip else 2, 0)
        name = "libamdhip64" if self.is_hip else "libcuda"
        self.driver = ctypes.CDLL(re.search(rf"/.*/{name}\.so.*", Path("/proc/self/maps").read_text())[0])
        if not self.is_hip:
            self.handle = self.make("cuDeviceGet", 0)
            self.call("cuCtxPushCurrent_v2", self.make("cuDevicePrimaryCtxRetain", self.handle))
        self.stream = self.make("make_stream", NON_BLOCKING)
        self.allocations = []

    def close(self):
        self.call("wait", self.stream)
        for address in self.allocations:
            self.call("free", address)
        self.call("drop_stream", self.stream)
        if not self.is_hip:
            self.make("cuCtxPopCurrent_v2")
            self.call("cuDevicePrimaryCtxRelease_v2", self.handle)

    def call(self, name, *arguments):
        function = getattr(self.driver, CALLS[name][self.is_hip] if name in CALLS else name)
        assert function(*map(ctypes.c_uint64, arguments)) == 0, name

    def make(self, name, *arguments):
        made = ctypes.c_uint64()
        self.call(name, ctypes.addressof(made), *arguments)
        return made.value

    def free_bytes(self):
        total = ctypes.c_uint64()
        return self.make("memory", ctypes.addressof(total))

    def empty(self, shape, dtype):
        layout = np.empty(shape, dtype)
        self.allocations.append(self.make("allocate", max(layout.nbytes, 1)))
        return Array(self, self.allocations[-1], layout)

    def array(self, values, dtype=np.float32):
        """Its elements are still on their way, in this library's stream."""
        values = np.array(values, dtype)
        staged, array = (self.empty(values.shape, dtype) for _ in range(2))
        self.call("upload", staged.address, values.ctypes.data, values.nbytes, self.stream)
        self.call("wait", self.stream)
        self.call("copy", array.address, staged.address, values.nbytes, self.stream)
        return array

    def start_copy(self, other):
        """Takes another's array through DLPack, and lets go of it before the copy has run."""
        capsule = other.__dlpack__(stream=self.stream, max_version=(1, 0))
        assert tuple(tensor_in(capsule).device) == other.__dlpack_device__() == self.device
        array = self.empty(other.shape, other.dtype)
        self.call("copy", array.address, tensor_in(capsule).data, array.layout.nbytes, self.stream)
        return array


class Array:
    """`layout` is an array on the host that has the same type, shape and strides."""

    def __init__(self, library, address, layout):
        self.library, self.address, self.layout = library, address, layout

    def view(self, of):
        layout = of(self.layout)
        return Array(self.library, self.address + layout.ctypes.data - self.layout.ctypes.data, layout)

    def tolist(self):
        values = np.empty_like(self.layout)
        self.library.call("download", values.ctypes.data, self.address, values.nbytes, self.library.stream)
        self.library.call("wait", self.library.stream)
        return values.tolist()

    def __dlpack_device__(self):
        return self.library.device

    def __dlpack__(self, *, max_version, stream=0):
        ready = self.library.make("make_event", 0)
        self.library.call("record", ready, self.library.stream)
        self.library.call("follow", stream, ready, 0)
        self.library.call("drop_event", ready)
        capsule = self.layout.__dlpack__(max_version=max_version)
        tensor = tensor_in(capsule)
        tensor.data, tensor.device = self.address, self.library.device
        return capsule
