"""Fits the content component: the items' TF-IDF vectors, and their inverted index."""

import numpy as np

from foldin.core.catalogue.catalogue import Catalogue
from foldin.core.model.content import Content
from foldin.core.model.tokens import HASHED, TOKENS, tokenise, weighted
from foldin.core.numeric.rows import Rows, group_by
from foldin.trainer.models.training import Training


def fit(training: Training) -> Content:
    """The terms are computed before any fit, since the other components use them too."""
    return training.content


def describe_items(catalogue: Catalogue) -> Content:
    """Tokenise the catalogue. A token in n of N items has the weight √ln(1 + N / (n + 1))."""
    described = catalogue.described()
    if not described.any():
        return Content(catalogue.version)
    items = catalogue.items
    terms = tokenise(items[code].attributes if has else {} for code, has in enumerate(described))
    counts = np.bincount(terms.entries["token"], minlength=HASHED)[:HASHED]
    idf = np.append(np.sqrt(np.log(1 + described.sum() / (counts + 1))), 1).astype(np.float32)
    terms = weighted(terms, idf)
    places = group_by(terms.entries["token"].astype(np.int32), TOKENS)
    by_token = Rows(places.offsets, terms.owners()[places.entries])
    return Content(catalogue.version, idf, terms, by_token)
