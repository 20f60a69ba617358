"""Refuses an include that points upwards. Usage: check_layers.py [ROOT]

The layers and what each may use are the torchprof_layer() calls in the CMakeLists.txt of each top folder. A
file may include its own folder, the layers that its folder uses, and the layers that those use in turn. A
file directly in a top folder is a program's entry point, and may include any layer.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

TOP_FOLDERS = ("collector", "shim", "report", "launcher")
DECLARATION = re.compile(r"^\s*torchprof_layer\((\S+?)(\s[^)]*)?\)", re.MULTILINE)
INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')


def read_layers(root: Path) -> dict[str, set[str]]:
    """Returns, for each layer, the folders that it may include."""
    allowed: dict[str, set[str]] = {}
    for top in TOP_FOLDERS:
        for folder, arguments in DECLARATION.findall((root / top / "CMakeLists.txt").read_text()):
            uses = re.search(r"\bUSES\s+([^A-Z]*)", arguments)
            allowed[folder] = {folder}.union(*(allowed[used] for used in (uses[1].split() if uses else [])))
    return allowed


def find_violations(root: Path) -> Iterator[str]:
    allowed = read_layers(root)
    for path in sorted(path for top in TOP_FOLDERS for path in (root / top).rglob("*")):
        if path.suffix not in (".h", ".cpp"):
            continue
        name = path.relative_to(root)
        folder = str(name.parent)
        if folder in TOP_FOLDERS and path.suffix == ".cpp":
            continue
        if folder not in allowed:
            yield f"{name}: the folder {folder} is not declared with torchprof_layer()"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            include = INCLUDE.match(line)
            if include and str(Path(include[1]).parent) not in allowed[folder]:
                yield f"{name}:{number}: the layer {folder} may not include {include[1]}"


if __name__ == "__main__":
    violations = list(find_violations(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent))
    sys.exit("\n".join(violations) or None)
