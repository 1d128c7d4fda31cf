import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from studyline.errors import InputError
from studyline.studies.egca.method.spectrum.expressions import Expression

X = np.linspace(-2, 2, 9)
OPERATORS = {"+": np.add, "−": np.subtract, "*": np.multiply, "/": np.divide}
leaves = st.sampled_from([("x", X), ("2x", 2 * X), ("x²", X**2), ("pi", np.pi + 0 * X), ("1.5e0", 1.5 + 0 * X)])


def joined(left, sign, right):
    with np.errstate(all="ignore"):
        return f"({left[0]}) {sign} ({right[0]})", OPERATORS[sign](left[1], right[1])


def grown(inner):
    applied = inner.map(lambda each: (f"TANH({each[0]})", np.tanh(each[1])))
    return applied | st.builds(joined, inner, st.sampled_from(list(OPERATORS)), inner)


@settings(derandomize=True, deadline=None)
@given(st.recursive(leaves, grown, max_leaves=8))
def test_a_written_tree_comes_back_as_its_function(formula):
    text, values = formula
    np.testing.assert_allclose(Expression(text, "b")(X), values)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.lists(st.sampled_from([*"x29.e+-*/^(),[]'_j \0", "exp", "max", "**", "1e999", "lambda", ":=", "if"]), max_size=9)
)
def test_any_text_is_a_function_or_refused(pieces):
    try:
        function = Expression("".join(pieces), "b")
    except InputError:
        return
    assert (function(X).shape, function(X).dtype) == (X.shape, float)
