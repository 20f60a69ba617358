"""Traces of data-parallel ranks, whose waiting is known by construction."""

from synthetic_trace import annotation, call, kernel, operator, write

STEP = 10_000
FETCH = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def rank_events(
    rank, delays, transfer=200, steps=range(4), clock=0, group=None, elements=1_000_000, waits=False
):
    """Each step loads data for 100 us and the rank's delay, computes for 3000, then all-reduces 4 MB."""
    members = group or list(range(len(delays)))
    metadata = {
        "Collective name": "allreduce",
        "dtype": "Float",
        "In msg nelems": elements,
        "Process Group Name": "0",
        "Process Group Ranks": str(members),
    }
    on, events = {"pid": 100 + rank, "tid": 100 + rank}, []
    for index in steps:
        start = STEP * (index + 100) + clock
        at, finish = (
            start + 100 + delays[rank],
            start + 3200 + max(delays[each] for each in members) + transfer,
        )
        events += [
            annotation(f"ProfilerStep#{index + 1}", start, start + STEP, **on),
            annotation(FETCH, start, at, **on),
            operator("aten::mm", at + 10, at + 50, **on),
            call(2 * index + 1, at + 20, at + 30, **on),
            kernel(2 * index + 1, "gemm", at + 100, at + 3100),
            operator("record_param_comms", at + 60, at + 90, **on, **metadata),
            annotation("nccl:all_reduce", at + 65, at + 85, **on),
            call(2 * index + 2, at + 70, at + 80, **on),
            kernel(2 * index + 2, "ncclDevKernel_Generic", at + 3100, finish, stream=20),
        ]
        if waits:
            events.append(call(1000 + index, at + 95, finish, "cudaDeviceSynchronize", **on))
    return events


def write_job(folder, delays, changes=None, hosts=None, **options):
    """Writes each rank's trace. `changes` maps a rank to its own options, or to None for no trace."""
    for rank in range(len(delays)):
        if (own := (changes or {}).get(rank, {})) is not None:
            about = {"distributedInfo": {"rank": rank, "world_size": len(delays)}}
            about["host_name"] = hosts[rank] if hosts else "node"
            write(folder / f"in/{rank}.json", rank_events(rank, delays, **(options | own)), **about)
    return folder / "in"


def write_pipeline(folder, name_peers=True):
    """In a step of 6000 us, rank 0 computes for 2000 and then rank 1 for 3000. Each message takes 100."""
    work = [
        [("gemm", 100, 2100), ("send", 2100, 2200), ("recv", 2200, 5300)],
        [("recv", 100, 2200), ("gemm", 2200, 5200), ("send", 5200, 5300)],
    ]
    for rank, kernels in enumerate(work):
        events = []
        for step in range(1, 6):
            at = 6000 * step
            events.append(annotation(f"ProfilerStep#{step}", at, at + 6000))
            for place, (name, start, end) in enumerate(kernels):
                number, launched = 3 * step + place, at + 20 * place + 10
                metadata = {"Collective name": name, "dtype": "Float", "In msg nelems": 250_000}
                if name_peers:
                    metadata["Dst Rank" if name == "send" else "Src Rank"] = 1 - rank
                if name != "gemm":
                    events.append(operator("record_param_comms", launched, launched + 15, **metadata))
                events += [
                    call(number, launched + 5, launched + 10),
                    kernel(
                        number, name if name == "gemm" else "ncclDevKernel_SendRecv", at + start, at + end
                    ),
                ]
        write(folder / f"in/{rank}.json", events, distributedInfo={"rank": rank, "world_size": 2})
    return folder / "in"
