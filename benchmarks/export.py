"""Measures `torchprof export` and `torchprof sql` on a run of a million spans.

Usage: scripts/benchmark export. Exits with status 1 if a target is missed.
"""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from rendering import exit_to_report, spans_in
from turns import check, measure_command, measure_report


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run, database = Path(folder, "run"), Path(folder, "run.sqlite")
        exit_to_report(sys.argv[1], 1, run)
        report = measure_report(run)
        costs = {
            "export to SQLite": measure_command("export", run, "-o", database),
            "export to CSV": measure_command("export", run, "-o", Path(folder, "tables")),
            "sql": measure_command(
                "sql", "SELECT name, sum(self_us) FROM ops GROUP BY 1", run, "-o/dev/null"
            ),
        }
        with closing(sqlite3.connect(database)) as connection:
            assert connection.execute("SELECT count(*) FROM ops").fetchall() == [(spans_in(run),)]
        compressed = sum(path.stat().st_size for path in Path(folder).glob("tables/*/*/*"))
        print(f"SQLite: {database.stat().st_size / 1e6:.0f} MB. CSV: {compressed / 1e6:.0f} MB.")
    for name, cost in costs.items():
        times = cost.seconds / report.seconds
        print(f"{name}: {cost.seconds:.1f} s, which is {times:.1f} reports, and {cost.megabytes:.0f} MB")
    check(
        {
            f"{name} takes under 5 s and 300 MB": cost.seconds < 5 and cost.megabytes < 300
            for name, cost in costs.items()
        }
    )


if __name__ == "__main__":
    main()
