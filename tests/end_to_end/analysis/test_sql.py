"""`torchprof sql` and `torchprof export`, on real recordings and on small traces."""

import csv
import gzip
import io
import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pandas
import pytest
from harness import BUILD, PYTHON, ROOT, execute, launch, script, torchprof
from synthetic_trace import annotation, call, kernel, operator, write

GUIDE = (ROOT / "docs/guides/sql.md").read_text()
QUERIES = re.findall(r"```sql\n(.*?)```", GUIDE, re.S)
PROGRAM = """
model = torch.nn.Sequential(torch.nn.Linear(8, 4), torch.nn.ReLU())
for _ in range(6):
    with record_function("step"):
        model(torch.ones(2, 8)).sum().backward()
        time.sleep(0.1)
"""
MODEL_LINE, SLEEP_LINE = 7, 8
NAMES = ["=1+1", 'a "b", c', "two\nlines", "'; DROP TABLE ops; --", "caf\u00e9 \x1b[1m"]


def sql(query, *arguments):
    done = torchprof("sql", query, *arguments, "--format=json")
    assert done.returncode == 0, done.stderr
    return [tuple(row.values()) for row in json.loads(done.stdout)["rows"]]


def export(path, target, *options):
    done = torchprof("export", path, "-o", target, *options)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    return target


def select(database, query):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(query).fetchall()


@pytest.fixture(scope="module")
def cpu_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sql")
    return launch(folder, PYTHON, script(folder, PROGRAM))


@pytest.fixture
def trace(tmp_path):
    events = [
        annotation("forward", 0, 100),
        operator("aten::linear", 10, 50),
        operator("aten::addmm", 20, 40),
    ]
    events += [call(1, 25, 30), kernel(1, "gemm", 60, 90)]
    events += [annotation(name, 200 + 10 * i, 205 + 10 * i) for i, name in enumerate(NAMES)]
    return write(tmp_path / "trace.json", events)


def test_a_kernel_comes_tied_to_its_operator_and_range(trace):
    query = "SELECT k.name, k.dur_us, k.start_us - k.launch_us, k.op, k.range, o.op, o.self_us"
    assert sql(query + " FROM kernels k JOIN ops o ON o.id = op_id", trace) == [
        ("gemm", 30, 35, "aten::addmm", "forward", "aten::linear", 20)
    ]
    query = "SELECT p.name, p.self_us FROM ops c JOIN ops p ON p.id = c.parent_id ORDER BY p.start_us"
    assert sql(query, trace) == [("forward", 60), ("aten::linear", 20)]


def test_operators_and_samples_have_their_step_line_and_module(cpu_run):
    query = "SELECT step, line, module, shapes, range FROM ops WHERE name = 'aten::linear'"
    shapes = "[2, 8] float, [4, 8] float, [4] float"
    assert sql(query, cpu_run.folder) == [(step, MODEL_LINE, "0", shapes, "step") for step in range(6)]
    query = "SELECT DISTINCT line, module, backward FROM ops WHERE name = 'aten::mm'"
    assert sql(query, cpu_run.folder) == [(MODEL_LINE, "0", 1)]
    query = f"SELECT sum(dur_us) FROM samples WHERE file LIKE '%program.py' AND line = {SLEEP_LINE}"
    [row] = [row for row in cpu_run.summary["host_lines"] if row["line"] == SLEEP_LINE and not row["package"]]
    assert sql(query + " AND NOT in_operator", cpu_run.folder) == [(pytest.approx(row["total_us"]),)]


@pytest.mark.parametrize("name", ["resnet.bf16+channels_last+pageable", "decode.graph", "sharded.ddp"])
def test_the_sums_of_both_exports_equal_the_summary(h200, tmp_path, name):
    run = h200(name)
    database, folder = export(run.folder, tmp_path / "run.sqlite"), export(run.folder, tmp_path / "tables")
    for table, key, column, rows, summed in [
        ("ops", "name", "self_us", "ops", "self_us"),
        ("kernels", "name", "dur_us", "kernels", "total_us"),
        ("transfers", "name", "dur_us", "transfers", "total_us"),
        ("steps", "step", "dur_us", "steps", "dur_us"),
        ("findings", "id", "recoverable_us", "findings", "recoverable_us"),
    ]:
        expected = Counter()
        for row in run.summary[rows]:
            expected[row["index" if key == "step" else key]] += row[summed] or 0
        found = select(database, f"SELECT {key}, total({column}) FROM {table} GROUP BY 1")
        assert dict(+Counter(dict(found))) == pytest.approx(dict(+expected))
        [part] = (folder / table).glob("rank=0/*.csv.gz")
        assert pandas.read_csv(part)[column].sum() == pytest.approx(expected.total())

    work = "(SELECT op, line, dur_us FROM kernels UNION ALL SELECT op, line, dur_us FROM transfers)"
    by_operator = select(database, f"SELECT op, sum(dur_us) FROM {work} WHERE op NOT NULL GROUP BY op")
    assert dict(by_operator) == pytest.approx(
        {row["name"]: row["device_us"] for row in run.summary["ops"] if row["device_us"]}
    )
    [(with_line,)] = select(database, f"SELECT total(dur_us) FROM {work} WHERE line NOT NULL")
    assert with_line == pytest.approx(sum(row["device_us"] for row in run.summary["lines"]))


def test_every_worked_query_gives_an_answer(h200, cpu_run):
    assert len(QUERIES) >= 12
    for query in QUERIES:
        run = cpu_run if "FROM samples" in query else h200("encoder.norms")
        assert any(None not in row for row in sql(query, run.folder)), query


def test_the_reference_has_every_table_and_column(trace, tmp_path):
    database = export(trace, tmp_path / "run.db")
    names = select(database, "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c")
    documented = re.findall(r"`(\w+)`", (ROOT / "docs/reference/sql-tables.md").read_text())
    assert {name for pair in names for name in pair} - set(documented) == set()


def test_an_id_is_the_one_that_why_takes(h200):
    folder = h200("resnet.bf16").folder
    [(longest, operator_name)] = sql("SELECT id, op FROM kernels ORDER BY dur_us DESC LIMIT 1", folder)
    assert operator_name in torchprof("why", longest, folder).stdout


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("DELETE FROM ops", "can only read"),
        ("CREATE TEMP TABLE t (a)", "can only read"),
        ("ATTACH 'new.db' AS other", "can only read"),
        ("VACUUM INTO 'new.db'", "can only read"),
        ("PRAGMA journal_mode = WAL", "can only read"),
        ("SELECT load_extension('new.db')", "not authorized"),
        ("SELECT 1; SELECT 2", "more than one statement"),
        ("-- nothing", "the query is empty"),
        ("SELECT dur FROM ops", "no such column: dur; `torchprof sql"),
        ("SELEC 1", "syntax error"),
    ],
)
def test_a_query_that_is_wrong_or_would_write_is_refused(trace, tmp_path, query, said):
    done = torchprof("sql", "--", query, trace, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert list(tmp_path.iterdir()) == [trace]


def test_an_answer_comes_in_each_format(trace):
    query = """select 1234.5678 "=a", null as n, 2 "x""y", 3 "x""y" from OPS; -- a comment"""
    as_text = " ".join(torchprof("sql", trace, query, "-n1").stdout.split())
    assert as_text == '=a n x"y x"y_2 1234.568 - 2 3 ... and 7 more; --limit 0 shows all'
    as_csv = torchprof("sql", query, trace, "-n1", "--format=csv").stdout
    assert list(csv.reader(io.StringIO(as_csv))) == [
        ["'=a", "n", 'x"y', 'x"y_2'],
        ["1234.5678", "", "2", "3"],
    ]
    assert json.loads(torchprof("sql", query, trace, "-n1", "--format=json").stdout) == {
        "rows": [{"=a": 1234.5678, "n": None, 'x"y': 2, 'x"y_2': 3}],
        "omitted_rows": 7,
    }


def test_names_are_exact_in_sqlite_and_stay_text_in_csv(trace, tmp_path):
    database = export(trace, tmp_path / "run.sqlite")
    assert [name for (name,) in select(database, "SELECT name FROM ops WHERE start_us >= 200")] == NAMES
    with gzip.open(export(trace, tmp_path / "tables") / "ops/rank=0/part-0.csv.gz", "rt") as file:
        assert [row["name"] for row in csv.DictReader(file)][3:] == [
            "'=1+1",
            'a "b", c',
            "two\\nlines",
            "'; DROP TABLE ops;' --",
            "caf\u00e9 \\x1b[1m",
        ]


def test_a_folder_has_a_part_for_each_rank_and_replaces_only_an_earlier_export(tmp_path):
    traces, tables = tmp_path / "traces", tmp_path / "tables"
    traces.mkdir()
    for rank in 0, 3:
        write(traces / f"{rank}.json", [operator("aten::add", 0, 10 + rank)], distributedInfo={"rank": rank})

    def parts():
        return sorted(path.name for path in (tables / "ops").iterdir())

    export(traces, tables)
    assert parts() == ["rank=0", "rank=3"]
    assert pandas.read_csv(tables / "kernels/rank=0/part-0.csv.gz").empty
    export(traces, f"{tables}/", "--rank=3")
    assert parts() == ["rank=3"]
    assert sql("SELECT rank, id, dur_us FROM ops", traces, "--rank=3") == [(3, "r3o1", 13)]

    done = torchprof("export", traces, "-o", tables, "--rank=1")
    assert (done.returncode, parts()) == (1, ["rank=3"])
    assert "there is no rank 1" in done.stderr
    (tables / "ops/notes.txt").touch()
    for target, said in (
        (tables, "holds other files"),
        (traces, "holds other files"),
        (traces / "0.json", "is a file"),
    ):
        done = torchprof("export", traces, "-o", target)
        assert (done.returncode, said in done.stderr) == (2, True)
    assert parts() == ["notes.txt", "rank=3"]
    assert sorted(tmp_path.iterdir()) == [tables, traces]


def test_the_commands_on_the_page_for_scripts_work(tmp_path):
    script(tmp_path, PROGRAM, "train.py")
    page = (ROOT / "docs/guides/automation.md").read_text()
    commands = "".join(re.findall(r"```sh\n(.*?)```", page, re.S))
    path = f"{BUILD / 'bin'}:{Path(PYTHON).parent}:/usr/bin:/bin"
    done = execute("sh", "-e", "-c", commands.replace("5%", "500%"), cwd=tmp_path, env={"PATH": path})
    assert done.returncode == 0, done.stderr
    first = json.JSONDecoder().raw_decode(done.stdout)[0]["findings"][0]
    assert (first["id"], first["line"], first["source"].strip()) == (
        "host-bound",
        SLEEP_LINE,
        "time.sleep(0.1)",
    )
