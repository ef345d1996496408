"""What training takes from PyTorch Geometric, whose import warns about its own use of `torch.jit.script`."""

import warnings

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", ".*torch.jit.script")
    from torch_geometric.nn import TransE
    from torch_geometric.utils import softmax

__all__ = ["TransE", "softmax"]
