"""Describes the kernel to cffi. Each header is also the cdef, so it holds declarations alone."""

from pathlib import Path

from cffi import FFI

headers = sorted(Path("csrc").glob("*.h"))

builder = FFI()
builder.cdef("\n".join(header.read_text() for header in headers))
builder.set_source(
    "edgevoice._kernel",
    "#include <stdint.h>\n" + "".join(f'#include "{header.name}"\n' for header in headers),
    sources=sorted(map(str, Path("csrc").glob("*.c"))),
    depends=sorted(map(str, Path("csrc").rglob("*.h"))),
    include_dirs=["csrc"],
    libraries=["m"],
    # No -march and no -ffast-math: a wheel runs on any CPU, and sums keep their order.
    extra_compile_args=["-std=gnu11", "-O3", "-fno-math-errno", "-fno-trapping-math", "-g0"],
    py_limited_api=True,
)
