"""scripts/check_layers.py lets a file include only the layers below its own."""

import sys

import pytest
from harness import ROOT, execute

LAYERS = {
    "collector/CMakeLists.txt": "torchprof_layer(collector/base SEPARATE OPTIONS -fno-exceptions)\n",
    "shim/CMakeLists.txt": "",
    "report/CMakeLists.txt": """
        torchprof_layer(report/model USES collector/base LIBRARIES zip)
        torchprof_layer(report/read USES report/model)
        torchprof_layer(report/write
          USES report/model)
    """,
    "launcher/CMakeLists.txt": "",
}


def check(folder, name, header):
    """Checks a tree whose only source file includes `header` on its second line."""
    for path, text in (LAYERS | {name: f'#include <vector>\n#include "{header}"\n'}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return execute(sys.executable, ROOT / "scripts/check_layers.py", folder)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        pytest.param("report/model/a.cpp", "report/model/a.h", id="its own layer"),
        pytest.param("report/write/a.cpp", "report/model/a.h", id="a layer that it uses"),
        pytest.param("report/write/a.h", "collector/base/a.h", id="a layer two below"),
        pytest.param("launcher/main.cpp", "report/write/a.h", id="from an entry point"),
    ],
)
def test_a_downward_include_passes(tmp_path, name, header):
    done = check(tmp_path, name, header)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("layer", "file", "header"),
    [
        pytest.param("report/model", "a.cpp", "report/write/a.h", id="upward"),
        pytest.param("collector/base", "a.h", "report/model/a.h", id="upward from a header"),
        pytest.param("report/write", "a.cpp", "report/read/a.h", id="sideways"),
        pytest.param("report/model", "a.cpp", "../write/a.h", id="by a relative path"),
    ],
)
def test_any_other_include_is_refused_with_its_line(tmp_path, layer, file, header):
    done = check(tmp_path, f"{layer}/{file}", header)
    assert done.returncode == 1
    assert done.stderr == f"{layer}/{file}:2: the layer {layer} may not include {header}\n"


def test_a_folder_that_is_not_a_layer_is_refused(tmp_path):
    done = check(tmp_path, "report/new/a.cpp", "report/model/a.h")
    assert done.returncode == 1
    assert "the folder report/new is not declared" in done.stderr
