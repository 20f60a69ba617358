"""Checks summary.json against the types in report/page/types. Usage: check_summary_types.py [SUMMARY...]

Each summary becomes a TypeScript literal of the type Summary, so tsc refuses an unknown key, a missing key
and a value of the wrong type. Without arguments, build/release reports on the samples in
tests/support/summary_samples.py, and a typed key that no sample has is an error too.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# KeyPaths<Summary> is the union of all typed keys, written like "ranks.loop.median_us".
KEY_PATHS = """type KeyPaths<T> = T extends (infer Row)[] ? KeyPaths<Row> : T extends object
  ? { [Key in keyof T & string]: Key | `${Key}.${KeyPaths<T[Key]>}` }[keyof T & string] : never;"""


def shrink(value: object) -> object:
    """Keeps only what affects a value's type, so that tsc sees each distinct shape of row once."""
    if isinstance(value, dict):
        return {key: shrink(item) for key, item in value.items()}
    if isinstance(value, list):
        return list({repr(item): item for item in map(shrink, value)}.values())
    if isinstance(value, str):
        return value if re.fullmatch(r"[a-z_]+", value) else "text"  # A plain word may belong to an enum.
    return 0 if type(value) in (int, float) else value


def key_paths(value: object, prefix: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            yield from key_paths(item, f"{prefix}{key}.")


def check(paths: list[Path], folder: Path, require_every_key: bool) -> str:
    """Returns tsc's errors, or "" if there are none."""
    summaries = [shrink(json.loads(path.read_text())) for path in paths]
    lines = [f"const summary{i}: Summary = {json.dumps(each, indent=1)};" for i, each in enumerate(summaries)]
    if require_every_key:
        seen = " | ".join(map(json.dumps, sorted(set(key_paths(summaries)))))
        lines += [KEY_PATHS, f"declare const unseen: Exclude<KeyPaths<Summary>, {seen}>;"]
        lines += ['const expected: "a key that some sample has" = unseen;']
    (folder / "samples.ts").write_text("\n".join(lines))
    types = sorted((ROOT / "report/page/types").glob("*.d.ts"))
    command = ["tsc", "--noEmit", "--strict", "--lib", "es2015", "samples.ts", *map(str, types)]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=False)
    # The scratch file is deleted, so an error quotes its line instead of a position. Duplicates are dropped.
    source = (folder / "samples.ts").read_text().splitlines()
    output = re.sub(r"samples.ts\((\d+),\d+\)", lambda at: source[int(at[1]) - 1].strip()[:50], done.stdout)
    errors = dict.fromkeys(re.sub(r"'\{.*?\}'", "'{...}'", output).splitlines())
    return "\n".join(["summary.json does not match report/page/types:", *errors]) if done.returncode else ""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder, given = Path(scratch), [Path(argument) for argument in sys.argv[1:]]
        if not given:
            subprocess.run([sys.executable, ROOT / "tests/support/summary_samples.py", folder], check=True)
        sys.exit(check(given or sorted(folder.rglob("summary.json")), folder, not given) or None)
