"""The recurrence s[t] = tanh(x[t] + s[t - 1] @ U), over runs of different lengths at once.

Autograd would record every step and build a gradient of U at each. Here the steps run without
a graph, and the backward pass gets U's gradient from one product.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class Packing:
    """Runs laid out step by step without padding, longest first, so that ended runs drop off.

    lengths: (runs,), none of them zero.
    """

    def __init__(self, lengths: Tensor) -> None:
        self.order = lengths.argsort(descending=True, stable=True)
        steps = torch.arange(int(lengths.max()), device=lengths.device)
        active = steps[:, None] < lengths[self.order]
        self.sizes: list[int] = active.sum(1).tolist()
        self.steps, ranks = active.nonzero(as_tuple=True)
        self.runs = self.order[ranks]

    def pad(self, packed: Tensor, length: int) -> Tensor:
        """(positions, ...) to (runs, length, ...), padded with zeros."""
        padded = packed.new_zeros((len(self.order), length, *packed.shape[1:]))
        return padded.index_put_((self.runs, self.steps), packed)


@torch.no_grad()
def unroll(
    inputs: Tensor,
    initial: Tensor,
    weight: Tensor,
    packing: Packing,
    feedback: Callable[[int, Tensor], Tensor] | None = None,
) -> Tensor:
    """The states (positions, width), without a graph.

    inputs: (positions, width)
    initial: (runs, width)
    feedback: Given a step and its states, returns what to add to those runs' next inputs.
    """
    states = inputs.clone()
    state, extra = initial[packing.order], None
    for step, (size, block) in enumerate(
        zip(packing.sizes, states.split(packing.sizes), strict=True)
    ):
        if extra is not None:
            block += extra[:size]
        state = block.addmm_(state[:size], weight).tanh_()
        if feedback is not None:
            extra = feedback(step, state)
    return states


class Backpropagate(torch.autograd.Function):
    """Gives the states from `unroll` their gradient. `inputs` must include any feedback."""

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, inputs: Tensor, initial: Tensor, weight: Tensor, packing: Packing
    ) -> Tensor:
        ctx.save_for_backward(states, initial, weight)
        ctx.packing = packing
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[None, Tensor, Tensor, Tensor, None]:
        states, initial, weight = ctx.saved_tensors
        sizes, order = ctx.packing.sizes, ctx.packing.order
        d_inputs = d_states.clone(memory_format=torch.contiguous_format)
        d_initial = torch.zeros_like(initial)
        blocks = [d_initial, *d_inputs.split(sizes)]
        slopes = states.square().neg_().add_(1).split(sizes)
        transposed = weight.T.contiguous()
        for step in reversed(range(len(sizes))):
            blocks[step][: sizes[step]].addmm_(blocks[step + 1].mul_(slopes[step]), transposed)
        before = [initial[order], *states.split(sizes)]
        previous = torch.cat([before[step][:size] for step, size in enumerate(sizes)])
        return None, d_inputs, d_initial[order.argsort()], previous.T @ d_inputs, None
