"""The report quotes the container's files, never the host's that have the same paths."""

import os
import shutil

from harness import BUILD, PYTHON, ROOT, Run, execute, torchprof
from podman_engine import MOUNTS


def quoted(run):
    marks = "# in the image", "# on the host", "# edited since"
    texts = [(run.folder / name).read_text() for name in ("report.html", "summary.json")]
    in_page, in_summary = ({mark for mark in marks if mark in text} for text in texts)
    assert in_summary == in_page
    return in_page


def test_python_lines_are_the_containers(podman, tmp_path):
    line = "import torch; torch.ones(64, 64).exp()  # {}\n"
    main = (
        line.format("in the image")
        + "import other; open(other.__file__, 'w').write('pass  # edited' + ' since')\n"
    )
    for name in "main.py", "other.py":
        (tmp_path / name).write_text(line.format("on the host"))
    files = {f"{tmp_path}/main.py": main.encode(), f"{tmp_path}/other.py": line.format("").encode()}
    image = podman.image_for_mounts("sources", files)
    words = "docker", "run", "--rm", *MOUNTS, image, PYTHON, tmp_path / "main.py"
    run = Run.latest(tmp_path, podman.torchprof(*words, cwd=tmp_path))
    assert {row["file"] for row in run.summary["lines"]} == set(files)
    assert quoted(run) == {"# in the image"}
    (run.folder / "report.html").unlink()
    torchprof("report", cwd=tmp_path)
    assert quoted(run) == {"# in the image"}


def test_a_native_program_that_only_the_container_has_gets_its_lines(podman, tmp_path):
    shutil.copy2(BUILD / "examples/trainer", tmp_path)
    # A compiler cache may have kept the path of another checkout.
    [main] = [
        line.split()[0]
        for line in execute("nm", tmp_path / "trainer").stdout.splitlines()
        if line.endswith(" main")
    ]
    source = os.path.normpath(
        execute("addr2line", "-e", tmp_path / "trainer", main).stdout.rpartition(":")[0]
    )
    mounts = *MOUNTS, f"--volume={tmp_path}:/only/here", f"--volume={ROOT}/examples/trainer.cpp:{source}:ro"
    words = "docker", "run", "--rm", *mounts, "job", "/only/here/trainer"
    tmp_path.chmod(0o755)
    run = Run.latest(tmp_path, podman.torchprof(*words, cwd=tmp_path))
    assert {row["file"] for row in run.summary["lines"]} == {source}
    assert "torch::mse_loss(" in (run.folder / "report.html").read_text()
