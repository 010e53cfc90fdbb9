"""Holds JAX to AVX2 on a CPU that has more, when FIELDWORK_ISA=avx2 holds Fieldwork to it."""

import ctypes
import os
import subprocess
from pathlib import Path

# YNNPACK, which runs JAX's forward products and reductions, has no setting. It keeps what the CPU can do in one word,
# whose low seven bits go up to AVX2 and FMA. Check the names and the bits with `perf` after upgrading from 0.10.2.
READ_FLAGS = "_ZN3ynn24get_supported_arch_flagsEv"
FLAGS = "_ZZN3ynn24get_supported_arch_flagsEvE5flags"
UP_TO_AVX2 = 0x7F


def add_xla_flag(flag: str) -> None:
    os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {flag}"


def hold_ynnpack() -> None:
    import jaxlib.xla_client

    library = Path(jaxlib.__file__).with_name("libjax_common.so").resolve()
    mappings = Path("/proc/self/maps").read_text().splitlines()
    base = next(int(line.split("-")[0], 16) for line in mappings if line.endswith(str(library)))
    symbols = subprocess.run(["nm", "--no-sort", library], capture_output=True, text=True, check=True).stdout
    ours = (line.split() for line in symbols.splitlines() if line.endswith((READ_FLAGS, FLAGS)))
    address = {name: base + int(offset, 16) for offset, _, name in ours}
    flags = ctypes.CFUNCTYPE(ctypes.c_uint64)(address[READ_FLAGS])()
    ctypes.c_uint64.from_address(address[FLAGS]).value = flags & UP_TO_AVX2


def hold_jax() -> None:
    """Call before importing JAX."""
    if os.environ.get("FIELDWORK_ISA") == "avx2":
        add_xla_flag("--xla_cpu_max_isa=AVX2")
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
        hold_ynnpack()
