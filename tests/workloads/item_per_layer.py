"""Twenty passes through eight layers, each of which reads a scalar and converts its output twice.

So the lines marked NOOP and SYNC make 160 calls of aten::to and aten::item, and COPY makes 320 of aten::to.
"""

import torch


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = torch.nn.Linear(64, 64)

    def forward(self, x):
        x = x.to("cpu")  # NOOP
        x = self.fc(x).relu()  # LINEAR
        self.largest = x.max().item()  # SYNC
        return x.to(torch.float64).to(torch.float32)  # COPY


model = torch.nn.Sequential(*[Layer() for _ in range(8)])
batch = torch.ones(2048, 64)
with torch.no_grad():
    for _ in range(20):
        model(batch)  # MODEL
