"""A trace is compressed in blocks on several threads, and is one whole gzip file with or without them."""

import base64
import errno
import json
import re
import zlib

import pytest
from harness import BUILD, torchprof
from synthetic_trace import operator, write

SPANS = 30_000  # several blocks


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("rendering") / "source.json"
    write(path, [operator(f"aten::op{i % 97}", 10 * i, 10 * i + 7) for i in range(SPANS)])
    return path


@pytest.mark.parametrize("refusal", [None, errno.EAGAIN, errno.EPERM], ids=["threads", "limit", "sandbox"])
def test_the_trace_is_one_gzip_member_and_the_page_embeds_it(tmp_path, source, refusal):
    no_threads = {"LD_PRELOAD": BUILD / "tests/libno_threads.so", "THREAD_ERROR": refusal}
    done = torchprof("report", source, "-o", tmp_path, env=no_threads if refusal else {})
    assert done.returncode == 0, done.stderr
    assert ("refused a thread" in done.stdout) == bool(refusal)

    [trace] = (tmp_path / "traces").iterdir()
    member = zlib.decompressobj(wbits=31)
    text = member.decompress(trace.read_bytes())
    assert member.eof and not member.unused_data
    assert len(text) > 3 << 20
    spans = [event for event in json.loads(text)["traceEvents"] if event.get("cat") == "cpu_op"]
    assert [(span["name"], span["dur"]) for span in spans] == [(f"aten::op{i % 97}", 7) for i in range(SPANS)]

    summary = json.loads((tmp_path / "summary.json").read_text())
    assert sum(row["count"] for row in summary["ops"]) == SPANS
    pieces = re.findall(r"<span>([A-Za-z0-9+/=]{1000,})</span>", (tmp_path / "report.html").read_text())
    assert "".join(pieces) == base64.b64encode(trace.read_bytes()).decode()
