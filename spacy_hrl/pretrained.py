"""Models that ship inside the package: 8-bit weights, in a format that runs no code."""

import gzip
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import srsly
import torch
from thinc.api import Model, get_torch_default_device

from .model.agent_model import network_of

ENGLISH = "en_relations.v1"
FOLDER = Path(__file__).parent / "bundled"
_SCALES = ":scales"


def bundle_path(name: str) -> Path:
    return FOLDER / f"{name}.hrl"


def missing_bundle(name: str, lang: str) -> str | None:
    """Why these bundled weights cannot serve this language, if they cannot."""
    if not bundle_path(name).is_file():
        return f"This release has no bundled model called {name!r}. "
    if not name.startswith(f"{lang}_"):
        return f"The bundled model {name!r} is not for the language {lang!r}. "
    return None


def save_bundle(path: Path, state: dict[str, Any], model: Model) -> None:
    """Each row of a matrix is stored as 8-bit multiples of its own scale."""
    network = network_of(model)
    tensors = {}
    for name, weight in network.state_dict().items():
        weight = weight.cpu()
        if weight.dim() == 2:
            scales = weight.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            tensors[name + _SCALES] = scales
            weight = (weight / scales).round().to(torch.int8)
        tensors[name] = weight
    saved = {
        "state": state,
        "description": network.describe(),
        "weights": safetensors.torch.save(tensors),
    }
    path.write_bytes(gzip.compress(srsly.msgpack_dumps(saved), mtime=0))


def load_bundle(name: str) -> tuple[dict[str, Any], Callable[[Model], None]]:
    """The component's saved state, and a function that fills the model which that describes."""
    saved: Any = srsly.msgpack_loads(gzip.decompress(bundle_path(name).read_bytes()))

    def fill(model: Model) -> None:
        tensors = safetensors.torch.load(saved["weights"])
        weights = {
            key: tensor * tensors.get(key + _SCALES, 1)
            for key, tensor in tensors.items()
            if not key.endswith(_SCALES)
        }
        network_of(model).restore(saved["description"], weights)
        network_of(model).to(get_torch_default_device())

    return saved["state"], fill
