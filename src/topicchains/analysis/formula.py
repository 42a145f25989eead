"""Regression formulas over document metadata. See "Formulas" in docs/effects.md.

formulaic evaluates a formula's function calls as Python. So every column name is replaced by an alias before
formulaic reads the text, and every call is matched against a fixed grammar before it is evaluated.
"""

import ast
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError

from topicchains.errors import InputError
from topicchains.formatting import format_preview

MAX_FORMULA_LENGTH, MAX_PRODUCTS, MAX_COEFFICIENTS = 1000, 10, 200
# Each transform's keyword parameters.
TRANSFORMS = {
    "bs": ("df", "degree"),
    "poly": ("degree",),
    "C": (),
    "I": (),
    **dict.fromkeys(("log", "sqrt", "center", "scale"), ()),
}
_MIN_INDEPENDENT_NORM = 1e-9  # of a design column's norm, after projecting out the earlier columns
_TOKEN = re.compile(
    r"""`(?P<quoted>[^`]+)`
    | (?P<function>[^\W\d]\w*)(?=\s*\()
    | (?:df|degree)(?=\s*=[^=])
    | (?P<name>[^\W\d][\w.]*)
    | (?P<string>'[^']*'|"[^"]*")
    | \d+(?:\.\d+)? | \*(?!\s*\*) | [-+/:(),=!<>~\s]
    | (?P<invalid>.)""",
    re.VERBOSE,
)
_ALIAS = re.compile(r"_(?:column|string)\d+_")


@dataclass(frozen=True)
class Formula:
    """A formula that is safe to evaluate. Build one with `parse_formula`.

    Attributes
    ----------
    terms : formulaic.SimpleFormula
        The terms, with aliases for columns and strings.
    aliases : dict of str to str
        The alias of each column, in formula order.
    strings : dict of str to str
        The string literal that each of the other aliases stands for.
    """

    terms: Any
    aliases: dict[str, str]
    strings: dict[str, str]

    @property
    def columns(self) -> list[str]:
        """The names of the columns that the formula uses."""
        return list(self.aliases)

    def restore_names(self, text: object) -> str:
        """Replace the aliases in `text` by what the user wrote."""
        names = {alias: name for name, alias in self.aliases.items()}
        names |= {alias: repr(string) for alias, string in self.strings.items()}
        return _ALIAS.sub(lambda match: names.get(match[0], match[0]), str(text))

    def find_columns(self, part: object) -> list[str]:
        """Return the columns that a term or a factor uses."""
        return [name for name, alias in self.aliases.items() if alias in str(part)]

    def find_reference(self, column: str) -> object:
        """Return the level that `Treatment` makes the reference of `column`, or None."""
        match = re.search(rf"C\({self.aliases[column]}, Treatment\((.+?)\)", str(self.terms))
        if match is None:
            return None
        return self.strings[match[1]] if match[1] in self.strings else ast.literal_eval(match[1])

    def find_categories(self, data: pd.DataFrame) -> set[str]:
        """Return the columns of `data` that are text, or that the formula wraps directly in `C`."""
        return {
            name
            for name, alias in self.aliases.items()
            if data[name].dtype == object or re.search(rf"C\({alias}[,)]", str(self.terms))
        }


def parse_formula(text: str) -> Formula:
    """Parse the right-hand side of a regression formula, without evaluating it.

    Raises
    ------
    InputError
        If `text` has anything but column names, operators, literals and `TRANSFORMS`.
    """
    if not isinstance(text, str) or len(text) > MAX_FORMULA_LENGTH:
        raise InputError(f"formula must be a string of up to {MAX_FORMULA_LENGTH:,} characters")
    aliases: dict[str, str] = {}
    strings: dict[str, str] = {}

    def replace_token(token: re.Match[str]) -> str:
        if token["invalid"]:
            raise InputError(
                f"formula cannot contain {text[token.start() :][:20]!r}; "
                "put a column name with other characters in backticks, as in `vote %`"
            )
        if token["function"] and token["function"] not in (*TRANSFORMS, "Treatment"):
            raise InputError(f"formula cannot call {token[0]!r}; the transforms are {', '.join(TRANSFORMS)}")
        if token["string"]:
            strings[alias := f"_string{len(strings)}_"] = token["string"][1:-1]
            return alias
        name = token["quoted"] or token["name"]
        return aliases.setdefault(name, f"_column{len(aliases)}_") if name else token[0]

    aliased = _TOKEN.sub(replace_token, " ".join(text.splitlines()).strip().removeprefix("~"))
    if "~" in aliased:
        raise InputError("formula must have no outcome: give only the covariates, as in 'party + year'")
    if not aliases:
        raise InputError("formula must name a metadata column, as in 'party + year'")
    if aliased.count("*") > MAX_PRODUCTS:  # each one may double the number of terms
        raise InputError(f"formula can have at most {MAX_PRODUCTS} '*' operators")
    try:
        formula = Formula(formulaic.Formula(aliased), aliases, strings)
    except (FormulaicError, SyntaxError, RecursionError):
        raise InputError(
            f"cannot parse formula {text!r}; join terms with +, and put a name with spaces in backticks"
        ) from None
    for factor in (factor for term in formula.terms for factor in term.factors):
        if factor.expr != "1" and not _is_permitted(_parse_factor(factor)):
            raise InputError(
                f"formula cannot contain {formula.restore_names(factor)!r}; "
                "a transform takes a column, as in bs(year, df=5) or C(party, Treatment('Whig'))"
            )
    if unused := [name for name in aliases if name not in formula.find_columns(formula.terms)]:
        raise InputError(f"formula removes column {unused[0]!r}; put a name with '-' in backticks")
    return formula


def _parse_factor(factor: Any) -> ast.expr:
    return ast.parse(factor.expr, mode="eval").body


def _is_literal(node: ast.expr) -> bool:
    match node:
        case ast.Constant(int() | float()) | ast.UnaryOp(ast.USub(), ast.Constant(int() | float())):
            return True
    return isinstance(node, ast.Name) and node.id.startswith("_string")


def _is_permitted(node: ast.expr) -> bool:
    """Return whether `node` is a column, or a permitted transform or arithmetic expression of columns."""
    match node:
        case ast.Name(name):
            return bool(re.fullmatch(r"_column\d+_", name))
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div(), right):
            operands = [each for each in (left, right) if not isinstance(each, ast.Constant)]
            return bool(operands) and all(map(_is_permitted, operands))
        case ast.Compare(left, [_], [right]):
            return _is_permitted(left) and _is_literal(right)
        case ast.Call(ast.Name("C"), [column, ast.Call(ast.Name("Treatment"), [level], [])], []):
            return _is_permitted(column) and _is_literal(level)
        case ast.Call(ast.Name("poly"), [column, ast.Constant(int())], []):
            return _is_permitted(column)
        case ast.Call(ast.Name(name), [column], keywords) if name in TRANSFORMS:
            return _is_permitted(column) and all(
                each.arg in TRANSFORMS[name] and isinstance(each.value, ast.Constant) for each in keywords
            )
    return False


class Design:
    """The design matrix of `formula` on `data`, which has no missing values and no dates.

    Attributes
    ----------
    matrix : ndarray of shape (n_rows, n_coefficients)
        Of full column rank.
    names : list of str
        The name of each coefficient.
    term_indices : dict of str to list of int
        The coefficients of each term except the intercept.
    """

    def __init__(self, formula: Formula, data: pd.DataFrame) -> None:
        self.formula, self.data = formula, data
        self._validate_data()
        matrix = self._evaluate(formula.terms, data)
        self._spec, self.matrix = matrix.model_spec, np.asarray(matrix, float)
        self.names = list(map(formula.restore_names, self._spec.column_names))
        self.term_indices = {
            formula.restore_names(term): indices
            for term, indices in self._spec.term_indices.items()
            if formula.find_columns(term) and indices
        }
        self._validate_matrix()

    def find_interacting_columns(self, columns: Sequence[str]) -> list[str]:
        """Return the other columns that share a term with one of `columns`."""
        terms = (self.formula.find_columns(term) for term in self.formula.terms)
        partners = (name for names in terms if set(names) & set(columns) for name in names)
        return [name for name in dict.fromkeys(partners) if name not in columns]

    def compute_mean_rows(self, settings: Sequence[Mapping[str, Any]]) -> np.ndarray:
        """Return the mean row of `matrix` with some columns set to fixed values in every row.

        Parameters
        ----------
        settings : sequence of mapping of str to value
            Each has the same keys.

        Returns
        -------
        ndarray of shape (len(settings), n_coefficients)
        """
        partners = self.find_interacting_columns(list(settings[0]))
        codes = self.data.groupby(partners).ngroup() if partners else [0] * len(self.data)
        _, first_rows, counts = np.unique(codes, return_index=True, return_counts=True)
        is_affected = np.zeros(len(self.names), bool)
        for term, indices in self._spec.term_indices.items():
            is_affected[indices] = not settings[0].keys().isdisjoint(self.formula.find_columns(term))
        rows = []
        for setting in settings:
            data = self.data.iloc[first_rows].copy()
            for name, value in setting.items():
                data[name] = pd.Series(
                    value, data.index, data[name].dtype if isinstance(value, str) else None
                )
            rows.append(counts @ np.asarray(self._evaluate(self._spec, data), float) / counts.sum())
        return np.where(is_affected, rows, self.matrix.mean(axis=0))

    def _evaluate(self, spec: Any, data: pd.DataFrame) -> Any:
        aliased, context = (
            data.rename(columns=self.formula.aliases),
            {"sqrt": np.sqrt, **self.formula.strings},
        )
        try:
            with np.errstate(all="ignore"):
                return spec.get_model_matrix(aliased, context=context, na_action="ignore")
        except (FormulaicError, ValueError, TypeError) as error:
            reason = " ".join(self.formula.restore_names(error).split())
            raise InputError(f"cannot evaluate the formula: {reason:.300}") from None

    def _validate_data(self) -> None:
        """Refuse constant columns, transforms of text, and a matrix that would be too large to build."""
        level_counts, coefficient_count = self.data.nunique(), 0
        for name in level_counts.index[level_counts < 2]:
            raise InputError(
                f"column {name!r} is constant: every document has {self.data[name].tolist()[0]!r}"
            )
        for term in self.formula.terms:
            coefficient_count += math.prod(self._count_columns(each, level_counts) for each in term.factors)
            if coefficient_count > MAX_COEFFICIENTS:
                raise InputError(
                    f"term {self.formula.restore_names(term)!r} takes the formula past {MAX_COEFFICIENTS} "
                    "coefficients; a text column has one for each distinct value"
                )

    def _count_columns(self, factor: Any, level_counts: pd.Series) -> int:
        """Return the design columns of `factor`, after checking that no text gets a numeric transform."""
        node, names = _parse_factor(factor), self.formula.find_columns(factor)
        text_names = [name for name in names if self.data[name].dtype == object]
        match node:
            case ast.Name():
                return level_counts[names[0]] - 1 if text_names else 1
            case ast.Call(ast.Name("C" | "I"), [ast.Compare(ast.Name()), *_]):
                return 1
            case ast.Call(ast.Name("C"), [argument, *_]) if isinstance(argument, ast.Name) or not text_names:
                return math.prod(map(int, level_counts[names])) - 1
            case ast.Call(_, [_, *arguments], keywords) if not text_names:
                sizes = [*arguments, *(keyword.value for keyword in keywords)]
                return int(max([1, *map(ast.literal_eval, sizes)]))
            case ast.Constant():
                return 1
        values = self.data[text_names[0]].drop_duplicates()
        examples = values[pd.to_numeric(values, errors="coerce").isna()].tolist() or values.tolist()
        raise InputError(
            f"{self.formula.restore_names(factor)} needs numbers or ISO dates, "
            f"but column {text_names[0]!r} has text such as {format_preview(examples)}"
        )

    def _validate_matrix(self) -> None:
        row_count, coefficient_count = self.matrix.shape
        if row_count <= coefficient_count:
            raise InputError(f"the formula has {coefficient_count} coefficients for {row_count} documents")
        for index in np.flatnonzero(~np.isfinite(self.matrix).all(axis=0)):
            raise InputError(f"term {self.names[index]!r} is infinite or undefined for some documents")
        unit_columns = self.matrix / np.linalg.norm(self.matrix, axis=0).clip(1e-300)
        triangle = np.asarray(np.linalg.qr(unit_columns, mode="r"))
        for index in np.flatnonzero(np.abs(triangle.diagonal()) < _MIN_INDEPENDENT_NORM):
            if np.ptp(self.matrix[:, index]) == 0:
                raise InputError(f"term {self.names[index]!r} is constant: no documents distinguish it")
            weights = np.linalg.solve(triangle[:index, :index], triangle[:index, index])
            used = set(np.flatnonzero(np.abs(weights) > 1e-6))
            terms = [term for term, indices in self.term_indices.items() if used.intersection(indices)]
            raise InputError(
                f"term {self.names[index]!r} is collinear with {format_preview(terms or ['Intercept'])}, "
                "so their effects cannot be separated; remove one, or lower a spline's df"
            )
