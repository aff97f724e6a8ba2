"""`spacy-hrl train`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import spacy
from spacy.cli._util import import_code, setup_gpu
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import load_model_from_config
from thinc.api import Config
from typer import Argument, Option

from ..annotation import read_gold
from ..arguments import given_mentions
from ..component import RelationExtractor
from ..evaluation import find_extractor
from ..formats import load_docs
from ..gold import count_reachable, survey
from ..model.agent_model import network_of
from ..scoring import print_table
from ..training import data, plan, rehearsal, run


def train(
    train: Annotated[Path, Argument(help="Annotations in any supported format.")],
    output: Annotated[Path, Option(help="The folder for model-best, the config and the log.")],
    dev: Annotated[
        Path | None, Option(help="Annotations to choose the model on. By default, a held-out 20%.")
    ] = None,
    encoder: Annotated[
        str | None, Option(help="A Hugging Face model's name or folder. By default, 'fast'.")
    ] = None,
    lang: Annotated[str | None, Option(help="The language's code. By default, en.")] = None,
    base: Annotated[
        str | None, Option(help="A pipeline whose tokenizer and components are kept.")
    ] = None,
    format: Annotated[str | None, Option(help="The data's format, as in convert.")] = None,
    symmetric: Annotated[
        list[str] | None, Option(help="A label without direction. May be repeated.")
    ] = None,
    arguments: Annotated[
        str | None, Option(help="Choose arguments among the base's spans: ents or spans:KEY.")
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, help="Training steps. By default, scaled to the data.")
    ] = None,
    keep_threshold: Annotated[
        bool, Option("--keep-threshold", help="Leave the threshold and scores untuned.")
    ] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace an earlier run in the output folder.")
    ] = False,
    config: Annotated[Path | None, Option(help="A spaCy config to start from.")] = None,
    code: Annotated[Path | None, Option(help="A Python file with registered functions.")] = None,
    gpu_id: Annotated[int, Option(help="The GPU to use, or -1 for the CPU.")] = -1,
    seed: Annotated[int | None, Option(help="The random seed. By default, 0.")] = None,
) -> None:
    """Train a pipeline on annotations, and save it as OUTPUT/model-best."""
    run.check_output(output, overwrite, [train, dev, base])
    import_code(code)
    setup_gpu(gpu_id, silent=gpu_id < 0)
    base_nlp = spacy.load(base) if base else None
    if base_nlp and lang not in (None, base_nlp.lang):
        raise ValueError(f"--lang is {lang!r}, but the base's language is {base_nlp.lang!r}.")
    settings = plan.starting_config(config, encoder, base_nlp.lang if base_nlp else lang)
    if seed is not None:
        settings.setdefault("system", {})["seed"] = seed
    if base and base_nlp:
        plan.build_on(settings, base, base_nlp)
    name = plan.extractor_name(settings)
    component = settings["components"][name]
    is_new = "source" not in component
    if not is_new and (encoder or symmetric or arguments):
        raise ValueError(
            f"The base's {name} is trained further with its own settings, so --encoder, "
            "--symmetric and --arguments cannot apply."
        )
    if arguments:
        component["arguments"] = arguments
    nlp = load_model_from_config(settings, auto_fill=True)
    if base_nlp:
        nlp.tokenizer = base_nlp.tokenizer
    extractor = find_extractor(nlp, name)
    if arguments:  # fail now, rather than at the first evaluation
        given_mentions((base_nlp or nlp.make_doc)("A test."), arguments)

    train_docs, undirected = _read(train, nlp, format)
    if dev:
        dev_docs, _ = _read(dev, nlp, format)
    else:
        whole = train_docs if len(train_docs) > 4 else list(data.cut_long_docs(train_docs))
        train_docs, dev_docs = data.hold_out(whole, seed or 0)
    labels = _describe(train_docs, dev_docs)
    if unknown := set(symmetric or ()).difference(labels):
        raise ValueError(f"--symmetric names labels that the data lacks: {sorted(unknown)}.")
    if is_new:
        extractor.symmetric |= {*undirected, *(symmetric or ())}
        component["symmetric"] = sorted(extractor.symmetric)
    elif kept := set(extractor.labels).difference(labels):
        print(f"Labels kept from the base: {', '.join(sorted(kept))}")
        rehearsal.recall_labels(train_docs, kept, nlp, extractor)
        rehearsal.score_only(dev_docs, labels)
        earlier = Path(component["source"]).absolute().parent / run.DATA_FOLDER / "train.spacy"
        train_docs += rehearsal.earlier_docs(earlier, kept, nlp, [*train_docs, *dev_docs])
    train_docs = list(data.cut_long_docs(train_docs))
    warmup_steps = _fit_to_data(settings, extractor, train_docs, nlp, steps)

    nlp = run.initialize(settings, {"train": train_docs, "dev": dev_docs}, output, gpu_id)
    del train_docs
    if warmup_steps is not None:
        find_extractor(nlp, name).warmup_steps = warmup_steps
    # Filled in for editing, but a base stays a reference, so that its weights are used again.
    written = settings if base or not is_new else nlp.config
    written.to_disk(output / run.CONFIG_FILE, interpolate=False)
    run.run_loop(nlp, name, output, gpu_id)
    run.finish(output, name, dev_docs, keep_threshold=keep_threshold)


def _read(path: Path, nlp: Language, format: str | None) -> tuple[list[Doc], set[str]]:
    docs, report = load_docs(path, nlp, format=format)
    report.print()
    if not report.relations_kept:
        raise ValueError(f"{path} holds no relations.")
    return [doc for doc in docs if read_gold(doc) is not None], report.symmetric


def _describe(train: Sequence[Doc], dev: Sequence[Doc]) -> list[str]:
    """Print the labels' counts and the size of each split; return the labels."""
    in_train, in_dev = (
        Counter(link.label for doc in docs for link in data.annotation_of(doc).links)
        for docs in (train, dev)
    )
    labels = sorted(in_train | in_dev, key=lambda label: (-in_train[label], label))
    print_table(("Label", "Train", "Dev"), [(x, in_train[x], in_dev[x]) for x in labels])
    shared = {doc.text for doc in dev}.intersection(doc.text for doc in train)
    print(f"\nTexts: {len(train)} train, {len(dev)} dev, {len(shared)} in both train and dev.")
    return labels


def _fit_to_data(
    config: Config,
    extractor: RelationExtractor,
    docs: Sequence[Doc],
    nlp: Language,
    steps: int | None,
) -> int | None:
    """Set the segmenter and the steps, and print what is out of reach. Returns the warm-up."""
    component = config["components"][extractor.name]
    is_new = "source" not in component
    examples = [Example(nlp.make_doc(doc.text), doc) for doc in docs]
    if is_new and "segmenter" not in component:
        choice, found = plan.choose_segmenter(examples, extractor.symmetric, extractor.extension)
        component["segmenter"] = choice
        if "length" in choice:
            print(f"Relations cross sentences, so segments are {choice['length']}-token windows.")
    else:
        found = survey(examples, extractor.segmenter, extractor.symmetric, extractor.extension)
    found.require_relations()
    policy = network_of(extractor.model).make_policy(input_width=1, n_labels=1)
    missed = found.n_relations - count_reachable(found, policy)
    print(
        f"Out of the model's reach: {missed} of {found.n_relations} training relations "
        f"({missed / found.n_relations:.1%})."
    )
    plan.regularise_if_small(config, extractor.name, sum(map(len, examples)))
    warmup_steps = plan.scale_steps(config, examples, steps)
    if is_new and warmup_steps is not None:
        component["warmup_steps"] = warmup_steps
    return warmup_steps
