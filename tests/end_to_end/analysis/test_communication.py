"""Kernels of any library count as communication if they exchange data, and get their collective's name."""

import pytest
from synthetic_ranks import write_pipeline
from synthetic_trace import annotation, call, findings, kernel, operator, report, report_on, write

COLLECTIVES = {
    "void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(int)": "all_reduce",
    "void (anonymous namespace)::multimem_all_gather_kernel<16>(char*)": "all_gather",
    "c10d::symmetric_memory::barrier_kernel(unsigned int**, int)": "barrier",
    "c10d::symmetric_memory::wait_signal_kernel(unsigned int**, int)": "wait_signal",
    "c10d::nvshmem_extension::allToAllV(void*, void*)": "all_to_all",
    "void barrier_on_stream_kernel_threadgroup<(threadgroup_t)1>(int, int)": "barrier",
    "nvshmemi_proxy_rma_entrypoint_blocking(void*, void*)": "put_or_get",
    "void vllm::cross_device_reduce_2stage<__half, 8>(vllm::RankData*)": "all_reduce",
    "_ZN4vllm26cross_device_reduce_1stageI6__halfLi2EEEvPv": "all_reduce",
    "void flashinfer::trtllm_mnnvl_allreduce::twoshotAllreduceKernel<2, float>(int)": "all_reduce",
    "void tensorrt_llm::kernels::moe_comm::moeA2ADispatchKernel<8>(int const*)": "dispatch",
    "void deep_ep::intranode::notify_dispatch<8>(int const*)": "notify",
    "void deep_ep::internode_ll::combine<false, 7168>(void*)": "combine",
    "void dpsk::ep::internode::dispatch_ll<true>(void*)": "dispatch",
}
COMPUTE = [
    "void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float> >(int)",
    "void cub::DeviceReduceKernel<cub::DispatchReduce<int> >(int*)",
    "void at::native::_scatter_gather_elementwise_kernel<128, 8>(int)",
    "void moe::dev::finalize::finalizeKernel<float>(int)",
    "void flash::flash_fwd_splitkv_combine_kernel<4>(flash::Params)",
    "void cutlass::device_kernel<GemmAllReduce<float> >(AllReduceParams)",
    "void fused::all_gather_matmul_kernel<float>(float*)",
    "triton_poi_fused_add_all_reduce_0",
    "small_reduce_kernel",
    "void apply<FuncClamp>(float*)",
    "void flashinfer::trtllm_allreduce::lamport_initialize_kernel<float>(float*)",
    "void tensorrt_llm::kernels::moe_comm::moeA2APrepareCombineKernel<true>(int)",
    "void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)",
    "void deep_ep::elastic::dispatch_copy_epilogue_impl<1>(void*)",
]


def launch(number, name):
    """A kernel of 10 us, launched at 100 us times its number."""
    at = 100 * number
    return [call(number, at, at + 5), kernel(number, name, at + 10, at + 20)]


def communicating(run):
    return {row["name"] for row in run.summary["kernels"] if row["kind"] == "communication"}


def test_a_kernels_own_name_tells_its_collective(tmp_path):
    events = [
        each for number, name in enumerate([*COLLECTIVES, *COMPUTE], 1) for each in launch(number, name)
    ]
    run = report_on(tmp_path, events)
    assert communicating(run) == set(COLLECTIVES)
    [device] = run.summary["devices"]
    assert (device["comm_us"], device["compute_us"]) == (10 * len(COLLECTIVES), 10 * len(COMPUTE))
    names = list(COLLECTIVES.values())
    assert {row["name"]: row["count"] for row in run.summary["collectives"]} == {
        name: names.count(name) for name in names
    }


@pytest.mark.parametrize(
    ("launcher", "kernels", "expected"),
    [
        ("serve::all_reduce", ["ring_step"], {"ring_step"}),
        ("serve::outplace_all_reduce", ["ring_step", "copy_to_buffer"], {"ring_step"}),
        ("serve::all_reduce", ["stage", "ncclDevKernel_Generic"], {"ncclDevKernel_Generic"}),
        ("symm_mem::fused_all_gather_matmul", ["tile_step"], set()),
        ("fsdp::all_gather_copy_in", ["stage"], set()),
        ("triton_poi_fused_all_reduce_0", ["triton_"], set()),
        ("Dispatch", ["sort_tokens"], set()),
    ],
)
def test_the_launching_operator_decides_where_the_name_does_not(tmp_path, launcher, kernels, expected):
    events = [each for number, name in enumerate(kernels, 1) for each in launch(number, name)]
    run = report_on(tmp_path, [operator(launcher, 50, 500), *events])
    assert communicating(run) == expected
    assert [row["name"] for row in run.summary["collectives"]] == ["all_reduce"] * len(expected)


def test_another_operator_inside_a_collective_computes(tmp_path):
    events = [operator("serve::all_reduce", 50, 500), operator("aten::add", 90, 150), *launch(1, "sum")]
    assert communicating(report_on(tmp_path, events)) == set()


def test_a_custom_all_reduce_is_matched_across_ranks(tmp_path):
    """Rank 1 computes for 3000 us longer than rank 0, and 2 MB then take 500 us."""
    inputs = {"Input Dims": [[1000, 500], [1000, 500]], "Input type": ["float", "float"]}
    for rank, compute in enumerate([2000, 5000]):
        events = []
        for step in range(1, 6):
            at = 6000 * step
            events += [
                annotation(f"ProfilerStep#{step}", at, at + 6000),
                operator("aten::mm", at + 10, at + 30),
                call(2 * step, at + 15, at + 25),
                kernel(2 * step, "gemm", at + 100, at + 100 + compute),
                operator("_C_custom_ar::all_reduce", at + 40, at + 60, **inputs),
                call(2 * step + 1, at + 45, at + 55),
                kernel(2 * step + 1, "cross_device_reduce_1stage", at + 100 + compute, at + 5600),
            ]
        write(tmp_path / f"in/{rank}.json", events, distributedInfo={"rank": rank, "world_size": 2})
    run = report(tmp_path / "out", tmp_path / "in")
    assert [finding["rank"] for finding in findings(run, "straggler")] == [1]
    [row] = run.summary["collectives"]
    assert (row["name"], row["bytes"], row["mean_us"]) == ("all_reduce", 2e6, 500)
    assert (row["mean_waiting_us"], row["bus_bytes_per_s"]) == (1500, None)


@pytest.mark.parametrize(
    ("name", "group", "expected"),
    [
        ("allreduce", {"Group size": 8}, 175e9),
        ("_allgather_base", {"Group size": 8}, 87.5e9),
        ("_reduce_scatter_base", {"Process Group Ranks": "[0, 2, 4, 6]"}, 75e9),
        ("broadcast", {"Group size": 8}, 100e9),
        ("allreduce", {"Process Group Ranks": "[0, 1, 2, ..., 63]"}, None),
        ("allreduce", {}, None),
    ],
)
def test_bus_bandwidth_follows_the_collective_and_the_groups_size(tmp_path, name, group, expected):
    """1 MB in 10 us is 100 GB/s."""
    metadata = {"Collective name": name, "dtype": "Float", "In msg nelems": 250_000, **group}
    events = [operator("record_param_comms", 50, 150, **metadata), *launch(1, "ncclDevKernel_Generic")]
    [row] = report_on(tmp_path, events).summary["collectives"]
    assert [row["bytes_per_s"], row["bus_bytes_per_s"]] == pytest.approx([100e9, expected])


def pipeline(folder, name_peers=True):
    return report(folder / "out", write_pipeline(folder, name_peers))


def test_a_pipelines_stages_have_their_work_and_their_bubbles(tmp_path):
    run = pipeline(tmp_path)
    stages = [(row["stage"], row["ranks"], row["step_us"], row["bubble_us"]) for row in run.summary["stages"]]
    assert stages == [(0, [0], 6000, 3200), (1, [1], 6000, 2200)]
    assert [row["stage"] for row in run.summary["rank_comparison"]] == [0, 1]


def test_waiting_for_a_peer_is_told_from_transfer(tmp_path):
    run = pipeline(tmp_path)
    assert [row["waiting_us"] / row["steps"] for row in run.summary["rank_comparison"]] == [3000, 2000]
    rows = {row["name"]: (row["mean_us"], row["mean_waiting_us"]) for row in run.summary["collectives"]}
    assert rows == {"send": (100, 0), "recv": (100, 2500)}
    [finding] = findings(run, "exposed-communication")
    assert "Every rank waits in sends and receives for at least 2.00 ms per step" in finding["title"]


def test_messages_without_a_peer_are_not_matched(tmp_path):
    run = pipeline(tmp_path, name_peers=False)
    rows = {row["name"]: (row["mean_us"], row["mean_waiting_us"]) for row in run.summary["collectives"]}
    assert rows == {"send": (100, None), "recv": (2600, None)}
    [finding] = findings(run, "exposed-communication")
    assert "includes waiting for its peer" in finding["fix"]
