"""Usage: by_handle.py handle|address HIP CODE-OBJECT

Launches five kernels through functions that it takes from HIP's handle, as Julia does, or from
hipGetProcAddress, as Triton does.
"""

import ctypes
import sys

how, path, code_object = sys.argv[1:]
hip = ctypes.CDLL(path)


def call(name, *arguments):
    function = hip[name]
    if how == "address":
        address = ctypes.c_void_p()
        assert not hip.hipGetProcAddress(name.encode(), ctypes.byref(address), 600, ctypes.c_uint64(0), None)
        function = ctypes.CFUNCTYPE(ctypes.c_int)(address.value)
    assert not function(*arguments), name


module, kernel, stream, ns = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint64(1000)
call("hipInit", 0)
call("hipStreamCreate", ctypes.byref(stream))
call("hipModuleLoad", ctypes.byref(module), code_object.encode())
call("hipModuleGetFunction", ctypes.byref(kernel), module, b"sim_sleep")
for x in range(1, 6):
    parameters = (ctypes.c_void_p * 1)(ctypes.addressof(ns))
    call("hipModuleLaunchKernel", kernel, x, 1, 1, 1, 1, 1, 0, stream, parameters, None)
call("hipStreamSynchronize", stream)
