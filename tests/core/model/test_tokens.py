import tracemalloc

import numpy as np

from foldin.core.model.tokens import HASHED, TOKENS, TokenMap, tokenise


def test_a_map_is_a_matrix_product_that_skips_unknown_tokens():
    rows = tokenise([{"genres": ["Horror", "Drama"]}, {}, {"embedding": [0.5, -2.0, 3.0]}])
    tokens = np.sort(rows.entries["token"][[0, 2, 3]])
    vectors = np.random.default_rng(0).standard_normal((3, 4), np.float32)
    dense = np.zeros((len(rows), TOKENS))
    dense[rows.owners(), rows.entries["token"]] = rows.entries["weight"]
    expected = dense[:, tokens] @ vectors
    np.testing.assert_allclose(TokenMap(tokens, vectors).apply(rows), expected, atol=1e-6)


def test_a_map_takes_less_memory_than_the_terms_that_it_reads():
    rows = tokenise([{"embedding": [1.0] * 768}] * 100)
    mapping = TokenMap(HASHED + np.arange(768, dtype=np.int32), np.ones((768, 64), np.float32))
    mapping.apply(rows)  # compiles
    tracemalloc.start()
    mapping.apply(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rows.entries.nbytes
