"""The trainable pipeline component."""

import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import ensure_path
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, set_dropout_rate

from .agent.objective import Objective
from .agent.rewards import Reward
from .agent.schema import Schema
from .annotation import Annotation, write_annotation
from .arguments import check_arguments, given_mentions
from .calibration import Calibration
from .gold import count_reachable, gold_of, survey
from .model.agent_model import Lesson, Question, initialize_agent, network_of
from .model.alignment import place_gold, place_mentions, to_links
from .model.segments import Segmenter, Segments
from .pretrained import bundle_labels, bundled_architecture, load_bundle, missing_bundle
from .relations import register_extension
from .workers import worker_threads

FORMAT_VERSION = 1
SUPERVISED, REINFORCEMENT = "supervised", "RL"

_BUNDLE_LOCK = threading.Lock()
logger = logging.getLogger("spacy.hrl")


class RelationExtractor(TrainablePipe):
    """Finds relations and their arguments. docs/api.md describes the settings."""

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        *,
        threshold: float,
        pretrained: str | None,
        segmenter: Segmenter,
        arguments: str | None,
        symmetric: Iterable[str],
        extension: str,
        objective: Objective | None,
        reward: Reward,
        warmup_steps: int,
        scorer: Callable[..., dict[str, Any]] | None,
    ) -> None:
        if not 0 <= threshold <= 1:
            raise ValueError(f"`threshold` must be from 0 to 1, not {threshold}.")
        check_arguments(arguments)
        self.vocab = vocab
        self.model = self._configured_model = model
        self.name = name
        self.scorer = scorer
        self.threshold = threshold
        self.segmenter = segmenter
        self.arguments = arguments
        self.symmetric = symmetric
        self.extension = extension
        self.objective = objective
        self.reward = reward
        self.warmup_steps = warmup_steps
        # Only what was learned: loading overwrites `cfg`, and settings belong to the config.
        self.cfg: dict[str, Any] = _untrained_state()
        self._pretrained = pretrained  # until the component has weights of its own
        self._step = 0  # of this run, so that further training warms up again
        self._has_gradient = False
        register_extension(extension)

    @property
    def labels(self) -> tuple[str, ...]:
        if name := self._unread_bundle:
            return bundle_labels(name)
        return network_of(self.model).schema.labels

    @property
    def symmetric(self) -> frozenset[str]:
        """The setting's labels, and those of the bundled model while that is in use."""
        self._load_pretrained()
        return self._symmetric.union((self.cfg["bundle"] or {}).get("symmetric", ()))

    @symmetric.setter
    def symmetric(self, labels: Iterable[str]) -> None:
        self._symmetric = frozenset(labels)

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def training_summary(self) -> dict[str, Any]:
        """The phase and step that the weights come from, and the size of the training data."""
        self._load_pretrained()
        return dict(self.cfg["training"])

    def add_label(self, label: str) -> int:
        if not isinstance(label, str) or not label:
            raise ValueError(f"A label must be a non-empty string, not {label!r}.")
        if self._pretrained:
            self._start_over()
        network = network_of(self.model)
        if label in network.schema.labels:
            return 0
        network.extend(network.schema.with_labels([label]))
        return 1

    def predict(self, docs: Iterable[Doc]) -> list[Annotation]:
        docs = list(docs)
        if not docs:
            return []
        with worker_threads():
            self._require_trained()
            segments = Segments(docs, self.segmenter)
            given = types = None
            if self.arguments:
                given = {}
                for i, doc in enumerate(docs):
                    given.update(place_mentions(segments, i, given_mentions(doc, self.arguments)))
                types = {i: {b: m.label for b, m in some.items()} for i, some in given.items()}
            calibration = Calibration(*self.cfg["calibration"])
            lowest = calibration.inverse().apply(self.threshold)
            found = self.model.predict(Question(segments, lowest, self.symmetric, types))
        symmetric = tuple(sorted(self.symmetric))
        return [
            Annotation(
                tuple(
                    link
                    for i in segments.of_doc(doc)
                    for link in to_links(
                        segments, i, found[i], given[i] if given else None, calibration.apply
                    )
                    if link.score >= self.threshold
                ),
                symmetric=symmetric,
            )
            for doc in range(len(docs))
        ]

    def set_annotations(self, docs: Iterable[Doc], annotations: Iterable[Annotation]) -> None:
        register_extension(self.extension)  # an unpickled component was never constructed here
        for doc, annotation in zip(docs, annotations, strict=True):
            write_annotation(doc, annotation, self.extension)

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
    ) -> None:
        """Start new weights and labels. A bare `nlp.initialize()` keeps a bundled model."""
        validate_get_examples(get_examples, "RelationExtractor.initialize")
        sample = [example.predicted for example in islice(get_examples(), 10)]
        is_bare = [doc.text for doc in sample] == ["x y z "]  # spaCy's stand-in for no data
        if is_bare and labels is None and (self._unread_bundle or self.cfg["bundle"]):
            return
        added = () if self.cfg["training"]["steps"] else network_of(self.model).schema.labels
        data = survey(get_examples(), self.segmenter, self._symmetric, self.extension)
        if not is_bare:
            data.require_relations()
        self._start_over()
        schema = Schema(tuple(labels or added)).with_gold(data.gold, self.symmetric)
        sample = [doc for doc in sample if len(doc)] or [Doc(self.vocab, words=["x"])]
        initialize_agent(self.model, Segments(sample, self.segmenter), data.words, schema)
        self.cfg["training"] |= {"n_docs": data.n_docs, "n_relations": data.n_relations}
        reached = count_reachable(data, network_of(self.model).policy)
        if reached < data.n_relations:
            logger.warning(
                "%s: %d of %d training relations are out of the model's reach: they cross "
                "segments, or have an argument that is too long or is the same as the other.",
                *(self.name, data.n_relations - reached, data.n_relations),
            )

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from a batch. `losses` also gains the sums of the figures that RL reports."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, "RelationExtractor.update")
        network = network_of(self.model)
        if self._pretrained or network.blueprint is None:
            raise ValueError(
                f"'{self.name}' is not set up for training. Call nlp.initialize(lambda: examples) "
                "first, or freeze the component. To train the bundled model further, save the "
                "pipeline and load it again."
            )
        if not examples:
            return losses
        segments = Segments([example.predicted for example in examples], self.segmenter)
        annotations = [gold_of(example, self.extension) for example in examples]
        gold = place_gold(segments, annotations, self.symmetric)
        network.extend(network.schema.with_gold(gold.values(), self.symmetric))
        objective = self.objective if self._phase == REINFORCEMENT else None
        for layer in self.model.layers:
            set_dropout_rate(layer, drop)
        figures, backprop = self.model.begin_update(
            Lesson(
                segments, gold if self.labels else {}, self.symmetric, objective, self.reward, drop
            )
        )
        backprop(None)
        self._has_gradient |= bool(figures)
        if sgd is not None:
            self.finish_update(sgd)
        losses[self.name] += figures.pop("loss", 0.0)
        for key, figure in (figures | {"rl_updates": 1.0} if figures else {}).items():
            losses[f"{self.name}/{key}"] = losses.get(f"{self.name}/{key}", 0.0) + figure
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        self.model.finish_update(sgd)
        if self._has_gradient:
            training = self.cfg["training"]
            training |= {"phase": self._phase, "steps": training["steps"] + 1}
            self.cfg["calibration"] = Calibration()  # it was fitted to the old weights
        self._has_gradient = False
        self._step += 1

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        if self.scorer is None:
            return {}
        return self.scorer(examples, symmetric=self.symmetric, extension=self.extension)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        self._load_pretrained()
        return srsly.msgpack_dumps({"cfg": self.cfg, "model": self.model.to_bytes()})

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "RelationExtractor":
        saved: Any = srsly.msgpack_loads(data)
        return self._restore(saved["cfg"], saved["model"])

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        self._load_pretrained()
        folder = ensure_path(path)
        folder.mkdir(parents=True, exist_ok=True)
        srsly.write_json(folder / "cfg", self.cfg)
        self.model.to_disk(folder / "model")

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "RelationExtractor":
        folder = ensure_path(path)
        return self._restore(srsly.read_json(folder / "cfg"), (folder / "model").read_bytes())

    @property
    def _phase(self) -> str:
        is_warm = self.objective is not None and self._step >= self.warmup_steps
        return REINFORCEMENT if is_warm else SUPERVISED

    def _start_over(self) -> None:
        self.model = self._configured_model
        self.cfg = _untrained_state()
        self._pretrained = None
        self._step = 0

    def _restore(self, state: Any, model_bytes: bytes) -> "RelationExtractor":
        if state["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"This relation extractor was saved in format {state['format_version']}, and this "
                f"release of spacy_hrl reads up to format {FORMAT_VERSION}. Upgrade spacy_hrl."
            )
        self._start_over()
        model = bundled_architecture(state) if state["bundle"] else self.model
        self.model, self.cfg = model.from_bytes(model_bytes), state
        return self

    @property
    def _unread_bundle(self) -> str | None:
        name = self._pretrained
        is_unread = name and not self.cfg["bundle"] and not missing_bundle(name, self.vocab.lang)
        return name if is_unread else None

    def _load_pretrained(self) -> None:
        """On first use, so that loading or training a pipeline never pays for it."""
        if self._unread_bundle:
            with _BUNDLE_LOCK:
                if name := self._unread_bundle:
                    state, self.model = load_bundle(name)
                    self.cfg = state  # last, since it tells other threads that all is ready

    def _require_trained(self) -> None:
        if not self.training_summary["steps"]:
            cause = missing_bundle(self._pretrained, self.vocab.lang) if self._pretrained else ""
            raise ValueError(
                f"'{self.name}' has not been trained. {cause or ''}Train it on your annotations "
                f"with `spacy-hrl train FILE --lang {self.vocab.lang} --output DIR`, and load "
                "DIR/model-best."
            )


def _untrained_state() -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "bundle": None,
        "calibration": Calibration(),
        "training": {"phase": None, "steps": 0, "n_docs": 0, "n_relations": 0},
    }
