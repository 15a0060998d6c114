"""Hypothesis strategies for what may arrive on a topic."""

import json

from hypothesis import strategies as st


def hostile(*keys):
    """Raw bytes, and JSON that uses the right keys for the wrong things."""
    leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=20)
    names = st.sampled_from(keys)
    values = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(names, inner), max_leaves=6)
    documents = (st.dictionaries(names, values) | values).map(lambda value: json.dumps(value).encode())
    return st.binary(max_size=64) | documents
