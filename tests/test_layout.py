"""Imports point down the layers, and the heavy libraries stay behind the backends."""

import ast
import subprocess
import sys
from pathlib import Path

import deliberate_decoding

ROOT = Path(deliberate_decoding.__file__).parent
LAYERS = [
    {"__init__", "__main__"},
    {"cli"},
    {"evaluate", "evaluation"},
    {"server"},
    {"batch", "conversation"},
    {"deliberate_decoder"},
    {"characters"},
    {"deliberation"},
    {"verifiers"},
    {"draft"},
    {"task"},
    {"budget", "documents"},
    {"options"},
    {"requirements"},
    {"runtime"},
    {"backends"},
    {"prompts"},
    {"core"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}
HEAVY = {"torch", "transformers", "httpx2", "llama_cpp"}


def imports():
    """(the importing file, its layer, the parts of the imported name)"""
    for path in ROOT.rglob("*.py"):
        file = path.relative_to(ROOT)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    yield str(file), file.parts[0].removesuffix(".py"), (origin + alias.name).split(".")


def test_imports_point_down():
    upward = [
        (file, name)
        for file, layer, name in imports()
        if name[0] == ROOT.name and DEPTH.get("".join(name[1:2]), 0) < DEPTH[layer]
    ]
    assert upward == []


def test_only_backends_import_the_heavy_libraries():
    assert [file for file, layer, name in imports() if name[0] in HEAVY and layer != "backends"] == []


def test_each_library_of_models_stays_in_its_own_backend():
    homes = {"torch": "local", "transformers": "local", "llama_cpp": "gguf"}
    assert [
        file for file, _, name in imports() if name[0] in homes and homes[name[0]] not in Path(file).parts
    ] == []


def test_help_loads_none_of_them():
    command = [sys.executable, "-X", "importtime", "-m", "deliberate_decoding", "ask", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    assert "--rounds" in done.stdout
    assert not HEAVY & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
