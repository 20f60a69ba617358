"""Prints shim/python/layouts.inc, from the headers of each given Python."""

import sys

from generate_layouts import ROOT, output_of, row_of

INCLUDE = "import sysconfig; print(sysconfig.get_path('include'))"


def main() -> None:
    print("// Written by scripts/generate_python_layouts.py. Do not edit.")
    for python in sys.argv[1:]:
        folder = output_of(python, "-c", INCLUDE).strip()
        probe = ROOT / "scripts/python_layout_probe.c"
        row = row_of(output_of("gcc", "-S", "-o", "-", "-DNDEBUG", f"-I{folder}", str(probe)))
        print(f"{{{row.replace('is_free_threaded = 1', 'is_free_threaded = true')}}},")


if __name__ == "__main__":
    main()
