"""A trace with GPU tracks in each viewer, and the report's sections about the GPU."""

import pytest
import synthetic_trace
from hta.trace_analysis import TraceAnalysis
from offline_tab import Perfetto
from playwright.sync_api import expect
from torch_tb_profiler import io
from torch_tb_profiler.profiler import RunLoader

GEMM = "void blas::gemm<float, 128>(float*)"


@pytest.fixture(scope="module")
def two_gpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpus")
    for rank in 0, 1:
        events = synthetic_trace.training(pid=100 + rank)
        synthetic_trace.write(
            folder / f"in/{rank}.json", events, distributedInfo={"rank": rank, "world_size": 2}
        )
    return synthetic_trace.report(folder / "out", folder / "in")


def test_perfetto_draws_an_arrow_from_each_launch_to_its_kernel(tab, two_gpus):
    tab.serve_perfetto()
    perfetto = Perfetto(tab.open(two_gpus.folder))
    assert perfetto.import_problems() == []
    arrows = perfetto.query("""select source.name, target.category, count(*) from flow
        join slice source on source.id = slice_out join slice target on target.id = slice_in group by 1, 2""")
    assert arrows == [("cudaLaunchKernel", "kernel", 12)]


def test_holistic_trace_analysis_gives_the_same_breakdown(two_gpus):
    analysis = TraceAnalysis(trace_dir=str(two_gpus.folder / "traces"), include_last_profiler_step=True)
    table = analysis.get_temporal_breakdown(visualize=False)
    columns = ["idle_time(us)", "compute_time(us)", "non_compute_time(us)"]
    assert table[columns].to_numpy().tolist() == [[1100, 900, 450]] * 2


def test_torch_tb_profiler_gives_the_same_kernel_totals(two_gpus, tmp_path):
    loaded = RunLoader("run", str(two_gpus.folder / "traces"), io.Cache(str(tmp_path))).load()
    profiles = [profile for profile in loaded.get_profiles() if profile.worker != "All"]
    assert len(profiles) == 2
    for profile in profiles:
        assert "Kernel" in {view.display_name for view in profile.views}
        assert [row[2:4] for row in profile.kernel_table["data"]["rows"]] == [[3, 900], [3, 600]]


def test_the_page_says_where_the_gpu_time_went(tab, two_gpus):
    page = tab.open(two_gpus.folder)
    expect(page.locator("#devices .tile").first).to_contain_text("GPU 0 busy45.0%")
    expect(page.locator("#devices .stacked-bar")).to_have_count(3)
    expect(page.locator("#devices .bars li").first).to_contain_text("Host loading data")
    expect(page.locator("#device-time .bars li").first).to_contain_text("aten::addmm300 µs")
    expect(page.locator("#device-time").get_by_title(GEMM)).to_have_text("gemm")
    page.get_by_text("All kernels").click()
    expect(page.locator("#device-time tbody tr").first).to_contain_text("50.0%")


@synthetic_trace.needs_real_traces
@pytest.mark.parametrize("name", ["b200_llm_cupti28.json.gz", "a100_alexnet_sync.json.gz", "dlrm_8rank"])
def test_perfetto_imports_real_gpu_work_without_errors(tab, tmp_path, name):
    run = synthetic_trace.report(tmp_path, synthetic_trace.REAL_TRACES / name)
    tab.serve_perfetto()
    perfetto = Perfetto(tab.open(run.folder))
    assert perfetto.import_problems() == []
    kernels = sum(row["count"] for row in run.summary["kernels"])
    assert perfetto.query("select count(*) from slice where category = 'kernel'") == [(kernels,)]
