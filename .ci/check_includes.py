"""Fails if a file includes a layer that it must not know. docs/architecture.md has the picture."""

import re
import sys
from pathlib import Path

BUILDS_ON: dict[str, list[str]] = {
    "base": [],
    "capture": ["base"],
    "model": ["base"],
    "read": ["model"],
    "hlo": ["model"],
    "analysis": ["read", "hlo"],
    "cache": ["analysis"],
    "result": ["base"],
    "views": ["analysis", "result"],
    "write": ["result"],
    "convert": ["cache", "views", "write"],
    "api": ["convert"],
    "record": ["convert"],
    "workflows": ["convert"],
}


def reachable(layer: str) -> set[str]:
    return {layer}.union(*(reachable(below) for below in BUILDS_ON[layer]))


def faults(library: Path) -> list[str]:
    found = []
    for path in sorted(library.glob("*/**/*")):
        if path.suffix not in (".h", ".cc"):
            continue
        layer = path.relative_to(library).parts[0]
        if layer not in BUILDS_ON:
            found.append(f"{path}: the layer {layer} has no place in {__file__}")
            continue
        for folder in re.findall(r'^#include [<"]([^/">]+)/', path.read_text(), re.MULTILINE):
            if (folder in BUILDS_ON or folder == "..") and folder not in reachable(layer):
                found.append(f"{path}: {layer} must not include {folder}/")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).parent.parent / "lib")) or 0)
