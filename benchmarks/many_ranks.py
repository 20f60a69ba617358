"""Measures how a job of 1,024 ranks, on 128 hosts, is reduced and merged. Usage: many_ranks.py PYTHON

The ranks are copies of the recordings of eight real ranks. Each host's clock is shifted by up to a second,
and runs up to 100 parts in a million fast or slow. One rank is a copy of the real straggler, and each other
rank is a copy of one of the other seven, chosen at random. A host is a UTS namespace.
"""

import os
import random
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from turns import HERE, LAUNCHER, TORCHPROF, check, measure_report, read_summary

WIDE, NARROW, PER_HOST, STRAGGLER = 1024, 128, 8, 101
MAX_SECONDS, MAX_MEGABYTES, MAX_HOST_RATIO = 10, 500, 1.2
# Offsets in FileHeader, in collector/recording/format.h.
HOST, BOOT_ID, PID, ANCHORS, RANK = 16, 80, 128, 192, 276
PROCESS_GROUP = 2
PAGE = 4096


def record(python: str, folder: Path) -> list[list[Path]]:
    """Returns each real rank's recording and sample file."""
    command = [str(LAUNCHER), python, str(HERE / "ddp_job.py"), str(folder / "store")]
    subprocess.run(command, cwd=folder, env=os.environ | {"TORCHPROF_QUIET": "1"}, check=True)
    ranks = {}
    for path in (folder / "torchprof-out/latest/recording").glob("*.tprec"):
        source, rank = struct.unpack_from("<Ii", path.read_bytes(), RANK - 4)
        if source == PROCESS_GROUP:
            ranks[rank] = list(path.parent.glob(path.name.split(".")[0] + ".*"))
    return [ranks[rank] for rank in range(PER_HOST)]


def write_copy(original: Path, run: Path, rank: int, width: int, origin: int) -> None:
    data = bytearray(original.read_bytes())
    host, pid = f"node{rank // PER_HOST}", 10_000_000 + rank
    chance = random.Random(host)
    shift, rate = chance.randrange(-(10**9), 10**9), chance.uniform(-1e-4, 1e-4)
    struct.pack_into("<64s40s", data, HOST, host.encode(), host.encode())
    struct.pack_into("<i", data, PID, pid)
    struct.pack_into("<ii", data, RANK, rank, width)
    for at in range(ANCHORS, ANCHORS + 72, 24):
        ticks, monotonic, unix = struct.unpack_from("<Qqq", data, at)
        drift = round((unix - origin) * rate)
        if ticks:
            struct.pack_into("<qq", data, at + 8, monotonic + drift, unix + drift + shift)
    with (run / "recording" / f"{host}_{pid}.{original.name.split('.', 1)[1]}").open("wb") as copy:
        for at in range(0, len(data), PAGE):  # Unused pages become holes.
            if (page := data[at : at + PAGE]).count(0) < len(page):
                os.pwrite(copy.fileno(), page, at)
        copy.truncate(len(data))


def write_job(real: list[list[Path]], run: Path, width: int) -> Path:
    (run / "recording").mkdir(parents=True)
    origin = struct.unpack_from("<q", real[0][0].read_bytes(), ANCHORS + 16)[0]
    for rank in range(width):
        for original in real[-1] if rank == STRAGGLER else random.Random(rank).choice(real[:-1]):
            write_copy(original, run, rank, width, origin)
    return run


def time_host(run: Path, host: int) -> float:
    """Does what a host does when its last process ends, and returns the seconds that it took."""
    on_host = ["unshare", "-Uru", "sh", "-c", f'hostname node{host} && exec "$@"', "sh"]
    start = time.monotonic()
    subprocess.run([*on_host, TORCHPROF, "report", run, "--job-ended"], stderr=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        real = record(sys.argv[1], folder)
        narrow, wide = (write_job(real, folder / str(width), width) for width in (NARROW, WIDE))
        times = [(time_host(narrow, host), time_host(wide, host)) for host in range(1, NARROW // PER_HOST)]
        assert len(list(wide.glob("digests/*.digest"))) == NARROW - PER_HOST
        shutil.rmtree(narrow)
        measure_report(wide, "--part", "0/1")
        merge = measure_report(wide)
        summary = read_summary(wide)
        sizes = [(wide / file).stat().st_size / 1e6 for file in ("report.html", "summary.json")]
    in_narrow, in_wide = (statistics.median(side) for side in zip(*times, strict=True))
    spans = sum(row["count"] for row in summary["ops"]) / WIDE
    print(f"a rank has {spans:,.0f} operator calls and ranges")
    print(f"a host's {PER_HOST} ranks: {in_narrow:.2f} s among {NARROW}, {in_wide:.2f} s among {WIDE}")
    print(f"the merge: {merge.seconds:.1f} s and {merge.megabytes:.0f} MB")
    embedded = summary["trace"]["bytes"] * 4 / 3e6 if summary["trace"]["embedded"] else 0
    print(f"the page, without its trace: {sizes[0] - embedded:.1f} MB; summary.json: {sizes[1]:.0f} MB")
    late = [[row["rank"], *row["other_ranks"]] for row in summary["findings"] if row["id"] == "straggler"]
    outliers = [row["host"] for row in summary["hosts"] if row["outlier"]]
    print(f"stragglers: {late}; hosts that stand out: {outliers}")
    check(
        {
            f"the merge takes under {MAX_SECONDS} s": merge.seconds < MAX_SECONDS,
            f"the merge takes under {MAX_MEGABYTES} MB": merge.megabytes < MAX_MEGABYTES,
            f"a host takes under {MAX_HOST_RATIO} times as long in the wide job": in_wide
            < MAX_HOST_RATIO * in_narrow,
            "every rank has rows": len({row["rank"] for row in summary["ops"]}) == WIDE,
            "the straggler is named, and no other rank": late == [[STRAGGLER]],
        }
    )


if __name__ == "__main__":
    main()
