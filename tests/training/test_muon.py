import torch
from torch.utils._python_dispatch import TorchDispatchMode

from captionface.training import muon


class Products(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.types = set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if "mm" in func.__name__:
            self.types.add(args[0].dtype)
        return func(*args, **(kwargs or {}))


def test_without_bfloat16_the_update_is_pytorchs_but_no_product_is_in_bfloat16(monkeypatch):
    monkeypatch.setattr(muon, "has_bfloat16", lambda: False)
    updates, types = [], []
    for kind in (torch.optim.Muon, muon.Muon):
        weight = torch.nn.Parameter(torch.zeros(24, 16))
        weight.grad = torch.randn(24, 16, generator=torch.Generator().manual_seed(0))
        with Products() as products:
            kind([weight], lr=1).step()
        updates.append(weight.detach())
        types.append(products.types)
    assert types == [{torch.bfloat16}, {torch.float32}]
    assert (updates[0] - updates[1]).norm() < 0.05 * updates[0].norm()
