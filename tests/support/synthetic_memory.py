"""Memory events as torch.profiler writes them, to mix with the events from synthetic_trace.py."""


def change(time, size, name="[memory]", device=(1, 0), **totals):
    args = {"Device Type": device[0], "Device Id": device[1], "Bytes": size}
    keys = {"at": "Addr", "total": "Total Allocated", "cache": "Total Reserved"}
    args |= {keys[key]: value for key, value in totals.items()}
    return {"ph": "i", "s": "t", "name": name, "pid": 100, "tid": 100, "ts": time, "args": args}
