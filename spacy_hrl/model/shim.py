"""Lets Thinc optimise and serialise the network."""

from typing import Any

import safetensors.torch
import srsly
import torch
from thinc.api import Optimizer, PyTorchShim, get_torch_default_device

from .network import Network


class NetworkShim(PyTorchShim):
    """Steps with PyTorch's fused AdamW, which is several times faster than Thinc's.

    The Thinc optimiser gives the settings and the schedule.
    """

    def __init__(self, network: Network, learn_rate_scale: float) -> None:
        super().__init__(network)
        self.learn_rate_scale = learn_rate_scale
        self._adam: torch.optim.AdamW | None = None

    @property
    def network(self) -> Network:
        return self._model

    def finish_update(self, optimizer: Optimizer) -> None:
        learning = [p for p in self.network.parameters() if p.grad is not None]
        if not learning:
            return
        scales = self.network.encoder.learn_rate_scales()
        if self._adam is None:
            groups = [{"params": [], "scale": scale} for scale in sorted({1.0, *scales.values()})]
            self._adam = torch.optim.AdamW(groups, fused=True)
        for group in self._adam.param_groups:
            group.update(
                # Listed afresh, because a new label replaces the output layers.
                params=[p for p in learning if scales.get(p, 1.0) == group["scale"]],
                lr=optimizer.learn_rate * self.learn_rate_scale * group["scale"],
                betas=(optimizer.b1, optimizer.b2),
                eps=optimizer.eps,
                weight_decay=optimizer.L2,
            )
        if optimizer.grad_clip:
            torch.nn.utils.clip_grad_norm_(learning, optimizer.grad_clip)
        self._adam.step()
        self._adam.zero_grad()

    def restart(self) -> None:
        """After the network has new layers: move them to the device and forget Adam's state."""
        self.network.to(get_torch_default_device())
        self._adam = None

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
