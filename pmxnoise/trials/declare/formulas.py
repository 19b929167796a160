"""Arithmetic on columns, such as ``WT / HT**2``. A formula is parsed and walked, and never run as code."""

import ast
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pmxnoise import checks
from pmxnoise.errors import InputError

_LONGEST = 300
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "log": np.log,
    "log10": np.log10,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "floor": np.floor,
}


def columns_in(formula: str) -> list[str]:
    """The columns that a formula reads. One that is more than arithmetic is refused."""
    names: list[str] = []

    def note(name: str) -> Any:
        names.append(name)
        return np.ones(1)

    _evaluate(formula, note)
    return list(dict.fromkeys(names))


def evaluate(formula: str, columns: Mapping[str, Any]) -> Any:
    """A formula's value on each row, and NaN where it has none.

    Examples
    --------
    >>> evaluate("WT / HT**2 * (SEX == 'F')", {"WT": np.array([80]), "HT": np.array([2]), "SEX": np.array(["F"])})
    array([20.])
    """
    values = _evaluate(formula, columns.__getitem__)
    return np.where(np.isfinite(values), values, np.nan)


def _evaluate(formula: str, column: Callable[[str], Any]) -> Any:
    checks.within_limit("characters in a formula", len(formula), _LONGEST, "Derive a part of it as another column.")
    try:
        with np.errstate(all="ignore"):
            return _number(ast.parse(formula.strip().replace("^", "**"), mode="eval").body, column)
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError):
        raise InputError(
            f"The formula {formula!r} cannot be worked out. A formula may hold columns of numbers, numbers, "
            f"+ - * / **, comparisons such as SEX == 'F', and the functions {', '.join(_FUNCTIONS)}."
        ) from None


def _number(node: ast.expr, column: Callable[[str], Any]) -> Any:
    match node:
        case ast.Constant(int(value) | float(value)):
            result: Any = value
        case ast.Name(name):
            result = column(name)
        case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
            result = _OPERATORS[type(operator)](_number(operand, column))
        case ast.Compare(ast.Name(name), [ast.Eq() | ast.NotEq() as test], [ast.Constant(str(label))]):
            result = _OPERATORS[type(test)](np.asarray(column(name), object), label)
        case ast.BinOp(left, operation, right) | ast.Compare(left, [operation], [right]) if (
            type(operation) in _OPERATORS
        ):
            result = _OPERATORS[type(operation)](_number(left, column), _number(right, column))
        case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
            result = _FUNCTIONS[name](_number(argument, column))
        case _:
            raise SyntaxError
    return np.asarray(result, float)
