"""Three tensors, made on two threads and freed on one.

8 MiB stay throughout. Another thread adds 32 MiB in "spike", which is the peak. The main thread frees those
and adds 4 MiB, so 12 MiB are alive in "tail".
"""

import threading

import torch
from torch.autograd.profiler import record_function

MIB = 1 << 20
tensors = {}


def spike():
    with record_function("spike"):
        tensors["spike"] = torch.empty(32 * MIB, dtype=torch.uint8)


tensors["base"] = torch.empty(8 * MIB, dtype=torch.uint8)
other = threading.Thread(target=spike)
other.start()
other.join()
del tensors["spike"]
tensors["small"] = torch.empty(4 * MIB, dtype=torch.uint8)
with record_function("tail"):
    print(sum(tensor.nbytes for tensor in tensors.values()))
tensors.clear()
