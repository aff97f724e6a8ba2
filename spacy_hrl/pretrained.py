"""Models that ship inside the package: 8-bit weights, in a format that runs no code."""

import json
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import safetensors.torch
import torch
from spacy.util import registry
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
    members = {
        "state.json": json.dumps(state).encode(),
        "description.json": json.dumps(network.describe()).encode(),
        "weights.safetensors": safetensors.torch.save(tensors),
    }
    with ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(ZipInfo(member), content, ZIP_DEFLATED)


def bundle_labels(name: str) -> tuple[str, ...]:
    """Without loading the weights: spaCy asks for labels whenever it loads a pipeline."""
    with ZipFile(bundle_path(name)) as archive:
        return tuple(json.loads(archive.read("description.json"))["schema"]["labels"])


def load_bundle(name: str) -> tuple[dict[str, Any], Model]:
    """The component's state and its model."""
    with ZipFile(bundle_path(name)) as archive:
        state = json.loads(archive.read("state.json"))
        description = json.loads(archive.read("description.json"))
        tensors = safetensors.torch.load(archive.read("weights.safetensors"))
    weights = {
        key: tensor * tensors.get(key + _SCALES, 1)
        for key, tensor in tensors.items()
        if not key.endswith(_SCALES)
    }
    model = bundled_architecture(state)
    network_of(model).restore(description, weights)
    network_of(model).to(get_torch_default_device())
    return state, model


def bundled_architecture(state: dict[str, Any]) -> Model:
    """A bundled model brings its own, whatever the component's config would train."""
    return registry.resolve({"model": state["bundle"]["model"]})["model"]
