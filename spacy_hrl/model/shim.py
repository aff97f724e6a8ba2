"""Lets Thinc optimise and serialise the network."""

from typing import Any

import safetensors.torch
import srsly
import torch
from thinc.api import Optimizer, PyTorchShim, get_torch_default_device
from torch.optim import AdamW, SparseAdam

from .network import Network


class NetworkShim(PyTorchShim):
    """Steps with PyTorch's fused AdamW, which is several times faster than Thinc's.

    In a word table only the rows that were used move. The Thinc optimiser gives the settings
    and the schedule.
    """

    def __init__(self, network: Network, learn_rate_scale: float) -> None:
        super().__init__(network)
        self.learn_rate_scale = learn_rate_scale
        self._adams: dict[tuple[bool, float], AdamW | SparseAdam] = {}

    @property
    def network(self) -> Network:
        return self._model

    def finish_update(self, optimizer: Optimizer) -> None:
        learning: list[Any] = [p for p in self.network.parameters() if p.grad is not None]
        scales = self.network.encoder.learn_rate_scales()
        groups: dict[tuple[bool, float], list[torch.Tensor]] = {}
        for parameter in learning:
            key = (parameter.grad.is_sparse, scales.get(parameter, 1.0))
            groups.setdefault(key, []).append(parameter)
        if optimizer.grad_clip:
            dense = [p for p in learning if not p.grad.is_sparse]
            torch.nn.utils.clip_grad_norm_(dense, optimizer.grad_clip)
        for (sparse, scale), parameters in groups.items():
            if (sparse, scale) not in self._adams:
                self._adams[sparse, scale] = (
                    SparseAdam(parameters) if sparse else AdamW(parameters, fused=True)
                )
            adam = self._adams[sparse, scale]
            adam.param_groups[0].update(
                params=parameters,  # listed afresh, because a new label replaces output layers
                lr=optimizer.learn_rate * self.learn_rate_scale * scale,
                betas=(optimizer.b1, optimizer.b2),
                eps=optimizer.eps,
                weight_decay=optimizer.L2,
            )
            adam.step()
            adam.zero_grad()

    def restart(self) -> None:
        """After the network has new layers: move them to the device and forget Adam's state."""
        self.network.to(get_torch_default_device())
        self._adams.clear()

    def to_bytes(self) -> bytes:
        weights = {name: w.cpu().clone() for name, w in self.network.state_dict().items()}
        return srsly.msgpack_dumps(
            {"description": self.network.describe(), "weights": safetensors.torch.save(weights)}
        )

    def from_bytes(self, bytes_data: bytes) -> "NetworkShim":
        saved: Any = srsly.msgpack_loads(bytes_data)
        self.network.restore(saved["description"], safetensors.torch.load(saved["weights"]))
        self.restart()
        return self
