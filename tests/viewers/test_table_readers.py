"""DuckDB and a Dask cluster read an exported folder, and agree with summary.json."""

from collections import Counter

import dask.dataframe
import distributed
import duckdb
import pytest
from harness import torchprof
from synthetic_ranks import write_job
from synthetic_trace import report

TABLES = ["ops", "kernels"]


@pytest.fixture(scope="module")
def exports(h200, tmp_path_factory):
    """Returns each run's summary and exported folder: a real GPU recording's, and a job's of 12 ranks."""
    folder = tmp_path_factory.mktemp("readers")
    traces, real = write_job(folder, [100 * rank for rank in range(12)]), h200("resnet.bf16")
    found = []
    for source, run in (traces, report(folder / "out", traces)), (real.folder, real):
        done = torchprof("export", source, "-o", target := folder / f"tables{len(found)}")
        assert done.returncode == 0, done.stderr
        found.append((run.summary, target))
    return found


def expected(summary, table):
    totals = Counter()
    for row in summary[table]:
        totals[row["rank"]] += row["self_us" if table == "ops" else "total_us"]
    return pytest.approx(dict(totals))


def column(table):
    return "self_us" if table == "ops" else "dur_us"


@pytest.mark.parametrize("table", TABLES)
def test_duckdb(exports, table):
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    for summary, folder in exports:
        query = f"SELECT rank, sum({column(table)}) FROM read_csv(?) GROUP BY rank"
        assert dict(database.execute(query, [f"{folder}/{table}/*/*.csv.gz"]).fetchall()) == expected(
            summary, table
        )


def test_a_dask_cluster_on_loopback(exports):
    options = {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        for summary, folder in exports:
            for table in TABLES:
                rows = dask.dataframe.read_csv(
                    f"{folder}/{table}/*/*.csv.gz",
                    blocksize=None,
                    usecols=["rank", column(table)],
                    assume_missing=True,
                )
                assert rows.groupby("rank")[column(table)].sum().compute().to_dict() == expected(
                    summary, table
                )
