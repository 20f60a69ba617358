"""Measures the peak memory of `torchprof report` on 256 ranks' traces, against that on 4 of them.

The traces are synthetic, with 2000 operator names each, so that a rank's tables are large.
Exits with status 1 unless the ratio is below 2. The Python given as an argument is not needed.
"""

import json
import tempfile
from pathlib import Path

from turns import check, measure_report, read_summary

RANKS, FEW, STEPS, NAMES = 256, 4, 4, 2000
STRAGGLER = 200
MAX_RATIO = 2


def write_trace(path: Path, rank: int) -> None:
    def event(category: str, name: str, start: int, length: int, tid: int = 9) -> str:
        return (
            f'{{"ph":"X","cat":"{category}","name":"{name}","pid":9,"tid":{tid},"ts":{start},"dur":{length}}}'
        )

    events, delay = [], 30_000 * (rank == STRAGGLER)
    for step in range(STEPS):
        start = 100_000 * (step + 1)
        events.append(event("user_annotation", f"ProfilerStep#{step}", start, 100_000))
        events += [event("cpu_op", f"custom::operator_{i}", start + delay + 30 * i, 25) for i in range(NAMES)]
        events.append(event("user_annotation", "gloo:all_reduce", start + 60_000 + delay, 31_000 - delay, 10))
    about = json.dumps({"rank": rank, "world_size": RANKS})
    path.write_text(f'{{"distributedInfo": {about}, "traceEvents": [{",".join(events)}]}}')


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        traces = [folder / f"{rank}.json" for rank in range(RANKS)]
        for rank, path in enumerate(traces):
            write_trace(path, rank)
        few = measure_report(*traces[:FEW], "-o", folder / "few").megabytes
        all_ranks = measure_report(*traces, "-o", folder / "all").megabytes
        summary = read_summary(folder / "all")
        page = (folder / "all/report.html").stat().st_size
    embedded = summary["trace"]["bytes"] * 4 / 3 if summary["trace"]["embedded"] else 0
    ratio = all_ranks / few
    print(f"{FEW} ranks: {few:.0f} MB; {RANKS} ranks: {all_ranks:.0f} MB; ratio {ratio:.2f}")
    print(f"the page, without its trace: {(page - embedded) / 1e6:.1f} MB")
    late = [row["rank"] for row in summary["findings"] if row["id"] == "straggler"]
    met = ratio < MAX_RATIO and late == [STRAGGLER] and len(summary["ops"]) > RANKS * NAMES
    check({f"every rank's rows and the straggler, in under {MAX_RATIO} times the memory": met})


if __name__ == "__main__":
    main()
