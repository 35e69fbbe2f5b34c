"""Fits y = wx on every rank, each with data of another slope. Only shared gradients lead to their mean."""

import os

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
rank, size = dist.get_rank(), dist.get_world_size()
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1, bias=False))
optimizer = torch.optim.SGD(model.parameters(), lr=0.25)
for step in range(30):
    if step == 10 and os.environ.get("FAILING_RANK") == str(rank):
        os._exit(3)
    optimizer.zero_grad()
    (model(torch.ones(1)) - (rank + 1)).square().sum().backward()
    optimizer.step()
print(f"rank {rank} of {size} on {os.environ['WEIR_NODE']}: slope {model.module.weight.item():.3f}\n", end="")
dist.destroy_process_group()
