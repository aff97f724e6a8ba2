"""Swapping names in training, so that the model learns from the wording around them."""

import random
from collections import defaultdict
from collections.abc import Mapping

from ..agent.episodes import Bounds, Gold
from .segments import Segments

NAME_SHARE = 0.8  # of a type's mentions that must be capitalised for them to count as names


def swap_names(segments: Segments, gold: Mapping[int, Gold], rate: float) -> None:
    """Overwrite some names with others of the same type and length from this batch.

    Common words, such as an opinion, carry the relation themselves and stay as they are.
    """
    strings = segments.docs[0].vocab.strings
    original = segments.orths.copy()
    by_type: dict[str, set[Bounds]] = defaultdict(set)
    for i, known in gold.items():
        offset = segments.bounds[i][0]
        for (start, end), entity_type in known.entities.items():
            if entity_type and sum(s < end and start < e for s, e in known.entities) == 1:
                by_type[entity_type].add((offset + start, offset + end))
    for spans in by_type.values():
        names = [span for span in sorted(spans) if strings[original[span[0]]][0].isupper()]
        if len(names) < NAME_SHARE * len(spans):
            continue
        for start, end in names:
            if random.random() < rate:
                other = random.choice([s for s, e in names if e - s == end - start])
                segments.orths[start:end] = original[other : other + end - start]
