"""Builds each C program in this folder for several CPUs, runs it there, and compares the results."""

import ast
import platform
import re
import shutil
import signal
import subprocess
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from fixtures import signal_references

HERE = Path(__file__).parent
CSRC = HERE.parents[1] / "csrc"
PROGRAMS = sorted(path.stem for path in HERE.glob("*.c"))
SOURCES = sorted(CSRC.glob("*.c"))
HOT_FUNCTIONS = [
    (source.stem, name)
    for source in SOURCES
    for name in re.findall(r"EV_HOT[^(]* (\w+)\(", source.read_text())
]
WHEEL_FLAGS = ast.literal_eval(
    re.search(r"extra_compile_args=(\[.*?\])", (CSRC / "build.py").read_text(), re.S)[1]
)

SANITIZED = (
    "gcc",
    "-O1",
    "-g",
    "-DEV_NO_CLONES",
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
)
X86_64 = ("x86_64-linux-gnu-gcc", "-static")
AARCH64 = ("aarch64-linux-gnu-gcc", "-static")
TARGETS = {
    "this CPU": (("gcc",), ()),
    "x86-64 without AVX": (X86_64, ("qemu-x86_64", "-cpu", "qemu64")),
    "x86-64 with SSSE3": (X86_64, ("qemu-x86_64", "-cpu", "Nehalem")),
    "x86-64 with AVX2": (X86_64, ("qemu-x86_64", "-cpu", "Haswell")),
    "Cortex-A53": (AARCH64, ("qemu-aarch64", "-cpu", "cortex-a53")),
    "Cortex-A76": (AARCH64, ("qemu-aarch64", "-cpu", "cortex-a76")),
}


def output_of(*command, cwd=None):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]} on {platform.machine()}")
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    @cache
    def objects(compiler):
        folder = tmp_path_factory.mktemp("kernel")
        output_of(compiler[0], *WHEEL_FLAGS, *compiler[1:], "-c", *SOURCES, cwd=folder)
        return folder

    @cache
    def program(compiler, name):
        folder = objects(compiler)
        output_of(*compiler, f"-I{CSRC}", HERE / f"{name}.c", *folder.glob("*.o"), "-lm", "-o", folder / name)
        return folder / name

    return program


@pytest.fixture(scope="module")
def results(build):
    @cache
    def run(name, compiler=SANITIZED, emulator=()):
        return np.array(output_of(*emulator, build(compiler, name)).split(), float)

    return run


def noise(count, seed):
    """As in check.h."""
    seeds = [seed := (seed * 1664525 + 1013904223) % 2**32 for _ in range(count)]
    return (np.array(seeds) >> 8) / 2**23 - 1


@pytest.mark.parametrize("name", PROGRAMS)
def test_clean_under_address_and_undefined_behaviour_sanitizers(results, name):
    assert len(results(name))
    assert not np.isnan(results(name)).any()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", PROGRAMS)
def test_every_cpu_gives_the_same_results(results, name, target):
    np.testing.assert_allclose(results(name, *TARGETS[target]), results(name), rtol=1e-4, atol=1e-5)


def test_those_results_are_the_python_references(results):
    lengths = [1, 2, 15, 16, 17, 50]
    distances = [
        signal_references.dtw_distance(
            noise(n * dims, 1).reshape(n, dims), noise(m * dims, 2).reshape(m, dims), band
        )
        for n, m, dims, band in product(lengths, lengths, [1, 2, 9], [None, 1, 6])
    ]
    np.testing.assert_allclose(results("dtw"), np.repeat(distances, 2), rtol=1e-4)
    epochs = signal_references.epochs(noise(3000, 1), 0.01, 0.2)
    np.testing.assert_allclose(results("epochs"), np.ravel(epochs), rtol=1e-5)


def test_the_emulated_old_cpu_really_lacks_avx(tmp_path):
    compiler, emulator = TARGETS["x86-64 without AVX"]
    output_of(emulator[0], "--version")
    (tmp_path / "avx.c").write_text('int main(void) { __asm__("vxorps %ymm0, %ymm0, %ymm0"); }')
    output_of(*compiler, "avx.c", cwd=tmp_path)
    assert (
        subprocess.run([*emulator, "a.out"], cwd=tmp_path, capture_output=True).returncode == -signal.SIGILL
    )


@pytest.mark.parametrize(
    ("source", "function"), [*HOT_FUNCTIONS, ("dense", "neon_products"), ("dense", "sdot_products")]
)
def test_hot_loops_use_neon(tmp_path, source, function):
    # -fno-inline keeps each hot function apart; its EV_INLINE helpers are still inlined.
    output_of(AARCH64[0], *WHEEL_FLAGS, "-fno-inline", "-c", CSRC / f"{source}.c", "-o", tmp_path / "hot.o")
    listing = output_of("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", tmp_path / "hot.o")
    body = "".join(re.findall(rf"<{function}[.\w]*>:\n(.*?\n)(?:\n|\Z)", listing, re.S))
    jumps = re.findall(r"(\w+):\t(?:b\.?\w\w|b|[ct]bn?z)\t.*?(\w+) <", body)
    loops = [range(int(target, 16), int(place, 16)) for place, target in jumps]
    arithmetic = re.findall(
        r"(\w+):\t(?:fml|fmul|fadd|fsub|f?a?cg|fcm|add|sdot|[su]ad[ad]|[su]?ml)\w*\tv\d+\.(?:4s|8h|16b)", body
    )
    assert any(int(place, 16) in loop for place in arithmetic for loop in loops)
