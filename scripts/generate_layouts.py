"""Prints shim/torch/layouts.inc, from the headers of the PyTorch in each given Python."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DESCRIBE = "import torch; print(torch.__version__, int(torch.compiled_with_cxx11_abi()), torch.__path__[0])"


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def row_of(assembly: str) -> str:
    return ", ".join(f".{name} = {value}" for name, value in re.findall(r"#FIELD (\w+) (-?\d+)", assembly))


def row_for(torch_folder: str, abi: str) -> str:
    flags = f"-std=c++20 -S -o - -w -fno-access-control -DNDEBUG -D_GLIBCXX_USE_CXX11_ABI={abi}".split()
    flags += ["-O2", "-fno-strict-aliasing"]
    probe = ROOT / "scripts/layout_probe.cpp"
    assembly = output_of("g++", *flags, f"-I{ROOT}", f"-I{torch_folder}/include", str(probe))
    return row_of(assembly)


def measure(python: str) -> list[tuple[str, str]]:
    """Returns a label and a row of the table for each ABI that this version of PyTorch is shipped with."""
    version, abi, folder = output_of(python, "-c", DESCRIBE).strip().split(" ", 2)
    version = version.split("+")[0]
    # conda builds have always used the new std::string ABI.
    rows = [(version, row_for(folder, "1"))]
    if abi == "0":
        rows.append((f"{version} (old ABI)", row_for(folder, "0")))
    return rows


def main() -> None:
    versions_by_row: dict[str, list[str]] = {}
    with ThreadPoolExecutor(2) as pool:
        for version, row in chain.from_iterable(pool.map(measure, sys.argv[1:])):
            versions_by_row.setdefault(row, []).append(version)
    print("// Written by scripts/test-all-versions --update-layouts. Do not edit.")
    for row, versions in versions_by_row.items():
        print(f"// {', '.join(versions)}\n{{{row}}},")


if __name__ == "__main__":
    main()
