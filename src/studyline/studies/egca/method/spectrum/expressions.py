"""Formulas in x. They are parsed into a tree of known operations, and never run as code."""

import ast
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from studyline.errors import InputError, suggestion

Numbers = NDArray[np.float64]
_Term = Callable[[Numbers], Any]
_LONGEST, _DEEPEST = 1000, 100
_CONSTANTS = {"pi": np.pi, "e": np.e}
_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_NAMED = (np.arctan, np.cos, np.cosh, np.exp, np.log, np.sign, np.sin, np.sinh, np.sqrt, np.tan, np.tanh)
_FUNCTIONS: dict[str, np.ufunc] = {function.__name__: function for function in _NAMED}
_FUNCTIONS |= {"abs": np.abs, "atan": np.arctan, "ln": np.log, "sgn": np.sign, "min": np.minimum, "max": np.maximum}
_PRINTED = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "^": "**", "²": "**2", "³": "**3", "π": "pi"})
_COEFFICIENT = re.compile(r"(?<![\w.])(\d+\.?\d*|\.\d+)\s*(?=x\b|\()")  # the 2 of 2x


class Expression:
    """A function of x, for arrays. Where it is undefined it gives NaN."""

    def __init__(self, text: str, name: str) -> None:
        self.text, self._name = " ".join(text.split()), name
        if len(self.text) > _LONGEST:
            raise InputError(f"{name}: expected a formula of up to {_LONGEST:,} characters.")
        written = self.text.lower().translate(_PRINTED)
        if re.search(r"(/|\*\*)\s*" + _COEFFICIENT.pattern, written):
            raise self._fault("a number before x or a bracket could be read in two ways there. Write * and brackets.")
        try:
            if "#" in written:
                raise SyntaxError
            with warnings.catch_warnings(action="ignore"):  # they are about Python, which this is not
                tree = ast.parse(_COEFFICIENT.sub(r"\1*", written), mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._fault("expected a formula in x, such as x - x**3 or 2*sqrt(1 + x**2).") from None
        self._term = self._built(tree.body, 0)

    def __call__(self, x: Numbers) -> Numbers:
        with np.errstate(all="ignore"):
            return np.broadcast_to(self._term(x), x.shape).astype(float)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.text, self._name)

    def _built(self, node: ast.expr, depth: int) -> _Term:
        if depth > _DEEPEST:
            raise self._fault(f"it is nested more than {_DEEPEST} deep.")
        match node:
            case ast.Constant(int() | float() as number) if not isinstance(number, bool) and abs(number) < 1e308:
                return lambda _: float(number)
            case ast.Name("x"):
                return lambda x: x
            case ast.Name(name) if name in _CONSTANTS:
                return lambda _: _CONSTANTS[name]
            case ast.Name(name):
                raise self._fault(f"'{name}' has no value. The variable is x, and the constants are pi and e.")
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                function, operands = _OPERATORS[type(operator)], [left, right]
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                function, operands = _OPERATORS[type(sign)], [operand]
            case ast.Call(ast.Name(name), operands, []):
                function = self._function(name, len(operands))
            case _:
                raise self._fault("expected only numbers, x, + - * / ** and functions such as exp(x).")
        terms = [self._built(each, depth + 1) for each in operands]
        return lambda x: function(*(term(x) for term in terms))

    def _function(self, name: str, operands: int) -> np.ufunc:
        if name == "x":
            raise self._fault("write a * between x and the bracket.")
        if name not in _FUNCTIONS:
            raise self._fault(f"there is no function '{name}'. {suggestion(name, _FUNCTIONS)}")
        if operands != (function := _FUNCTIONS[name]).nin:
            raise self._fault(f"{name} takes {'one argument' if function.nin == 1 else 'two arguments'}.")
        return function

    def _fault(self, cause: str) -> InputError:
        return InputError(f"{self._name} = {self.text!r}: {cause}")
