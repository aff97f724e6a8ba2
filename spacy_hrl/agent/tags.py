"""The paper's seven entity tags, and the way from spans to tags and back."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from .episodes import Bounds

# N is no entity. The others begin a source, target or other entity; `tag + INSIDE` continues it.
N, SOURCE, TARGET, OTHER = range(4)
INSIDE = 3
N_TAGS = 7
BYSTANDERS = [N, OTHER, OTHER + INSIDE]


def overlap(first: Bounds, second: Bounds) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def span_tags(tag: int, span: Bounds) -> list[int]:
    return [tag] + [tag + INSIDE] * (span[1] - span[0] - 1)


def to_tags(
    source: Bounds, target: Bounds, entities: Iterable[Bounds], length: int
) -> tuple[int, ...]:
    """Tag a relation's arguments, and the entities that stay clear of them and of each other.

    Where the arguments overlap, the shorter is written over the longer.
    """
    tags = [N] * length
    arguments = [(SOURCE, source), (TARGET, target)]
    for tag, span in sorted(arguments, key=lambda argument: argument[1][0] - argument[1][1]):
        tags[slice(*span)] = span_tags(tag, span)
    for span in sorted(entities):
        if not any(tags[slice(*span)]):
            tags[slice(*span)] = span_tags(OTHER, span)
    return tuple(tags)


def to_span(tags: Sequence[int], tag: int) -> Bounds | None:
    """The span that `tag` begins, or None unless the tags give exactly one."""
    if tags.count(tag) != 1:
        return None
    start = tags.index(tag)
    span = (start, start + 1 + tags.count(tag + INSIDE))
    return span if list(tags[slice(*span)]) == span_tags(tag, span) else None


def likeliest_pair(
    log_probs: NDArray, arguments: Collection[Bounds] | None = None
) -> tuple[Bounds, Bounds, float] | None:
    """The likeliest source and target that do not overlap, and the probability of their tags.

    log_probs: (tokens, tags). Where each token's best tag gives one source and one target,
        those are the answer.
    arguments: The only spans to choose from, or None for all.
    """
    length = len(log_probs)
    # Tables over (first token, last token) of what a span gains over leaving its tokens out.
    allowed = np.tri(length, dtype=bool).T
    if arguments is not None:
        allowed = np.zeros_like(allowed)
        for start, end in arguments:
            allowed[start, end - 1] = True
    gains = log_probs - log_probs[:, BYSTANDERS].max(1, keepdims=True)
    tables = {}
    for tag in (SOURCE, TARGET):
        running = gains[:, tag + INSIDE].cumsum()
        tables[tag] = np.where(allowed, (gains[:, tag] - running)[:, None] + running, -np.inf)

    forward_gain, source, target = _best_in_order(tables[SOURCE], tables[TARGET])
    backward_gain, *backward = _best_in_order(tables[TARGET], tables[SOURCE])
    if backward_gain > forward_gain:
        target, source = backward
    elif forward_gain == -np.inf:
        return None

    chosen = np.logaddexp.reduce(log_probs[:, BYSTANDERS], axis=1)
    for tag, span in ((SOURCE, source), (TARGET, target)):
        chosen[slice(*span)] = log_probs[range(*span), span_tags(tag, span)]
    return source, target, min(1.0, float(np.exp(chosen.sum())))


def _best_in_order(earlier: NDArray, later: NDArray) -> tuple[float, Bounds, Bounds]:
    """The best span of one table that ends before a span of the other begins, and their gain."""
    by_last = earlier.max(0)
    before = np.concatenate([[-np.inf], np.maximum.accumulate(by_last)[:-1]])
    totals = before + later.max(1)
    start = int(totals.argmax())
    last = int(by_last[: max(start, 1)].argmax())
    first_span = (int(earlier[:, last].argmax()), last + 1)
    return totals[start], first_span, (start, int(later[start].argmax()) + 1)
