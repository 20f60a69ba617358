"""Runs clang-tidy on each file that has changed since it last passed. Usage: clang_tidy.py CACHE LIBTORCH

A pass is kept as an empty file in CACHE/clang-tidy-passed, which all checkouts share. The file's name is a
hash of clang-tidy's version and settings, the compiler's options, the source, and every header of this
project that the source includes. System headers are not hashed, so delete that folder after an upgrade of the
system's libraries.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build/release"
INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)
# Parsing the standard headers takes much of each file's time. One precompiled copy serves every file,
# provided that all files have the same language options.
LANGUAGE = ["-std=gnu++20", "-O2", "-fPIC", "-fexceptions", "-fvisibility=default"]
PRECOMPILED = """algorithm array atomic chrono deque filesystem functional map memory mutex optional set span
    string thread unordered_map vector fmt/format.h"""


@cache
def includes_of(path: Path) -> list[Path]:
    names = INCLUDE.findall(path.read_text())
    return [folder / name for name in names for folder in (path.parent, ROOT) if (folder / name).is_file()]


def fingerprint(source: Path, settings: str) -> str:
    files = [source]
    for path in files:
        files += [header for header in includes_of(path) if header not in files]
    parts = [settings, *(f"{path}\0{path.read_text()}" for path in files)]
    return hashlib.sha256("\0".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def main(cache_folder: Path, libtorch: Path) -> bool:
    tidy, passed = cache_folder / "clang-tidy/bin/clang-tidy", cache_folder / "clang-tidy-passed"
    passed.mkdir(exist_ok=True)
    header = BUILD / "tidy_common.h"
    header.write_text("".join(f"#include <{name}>\n" for name in PRECOMPILED.split()))
    precompile = ["-x", "c++-header", "-w", "-fpch-instantiate-templates", *LANGUAGE, "-o", f"{header}.pch"]
    subprocess.run([tidy.with_name("clang++-22"), header, *precompile], check=True)
    from_build = [
        f"-p={BUILD}",
        *(f"--extra-arg={word}" for word in (*LANGUAGE, "-include-pch", f"{header}.pch")),
    ]

    # Files that the build compiles together (cmake/layers.cmake) are checked together.
    commands = {
        Path(row["file"]): row["command"] for row in json.loads((BUILD / "compile_commands.json").read_text())
    }
    batches = [path for path in commands if path.parent.name == "unity"]
    batched = {source for batch in batches for source in includes_of(batch)}
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cpp", ":!scripts"]
    sources = [ROOT / name for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()]
    jobs = {
        ROOT / "scripts/layout_probe.cpp": [
            *("--", "-std=c++20", "-fno-access-control", "-w", f"-I{ROOT}", f"-isystem{libtorch}/include")
        ],
        ROOT / "scripts/python_layout_probe.c": ["--", "-w", f"-isystem{sysconfig.get_path('include')}"],
    } | {source: from_build for source in batches + sources if source not in batched}
    settings = subprocess.check_output([tidy, "--version"], text=True) + (ROOT / ".clang-tidy").read_text()

    def check(source: Path) -> bool:
        stamp = passed / fingerprint(source, f"{settings} {jobs[source]} {commands.get(source)}")
        if not stamp.exists():
            done = subprocess.run([tidy, "--quiet", source, *jobs[source]], capture_output=True, text=True)
            if done.returncode != 0:
                print(done.stdout + done.stderr, flush=True)
                return False
            stamp.touch()
        return True

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, jobs))
    print(f"clang-tidy found faults in {results.count(False)} of {len(results)} translation units.")
    return all(results)


if __name__ == "__main__":
    sys.exit(not main(*map(Path, sys.argv[1:])))
