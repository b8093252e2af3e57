"""Hypothesis strategies for AST nodes, derived from field annotations. Names and texts often need escaping."""

from typing import Annotated, Literal, TypeAliasType, Union, get_args, get_origin

from hypothesis import strategies as st
from msgspec import Meta
from msgspec.structs import fields

from ladle_grammar import ast
from ladle_grammar.parser.lexer import get_keyword_words

SPECIAL_CHARACTERS = "ab Z1_.,:;#-+*/\\()[]{}\"'“”‘’„$%€é字🙂\t"
UNQUOTED_VALUES = (
    *("0", "2.50", "-3", "$1,200", "-$5", "20%", "1e5", "007"),
    *("true", "2020-01-31", "2020-01-31 17:00", "9:30"),
)
OPERATORS = ("+", "-", "*", "/", "and", "or", "=", "!=", "<", ">=", "is", "is not", "is at least", "does not contain")
AGGREGATES = (
    "sum",
    "count",
    "distinct count",
    "first",
    "rank",
    "previous",
    "next",
    "running total",
    "most common",
    "list",
    "running count",
)

keywords = st.sampled_from(
    sorted({"the", "a", "an", "rows", "columns", "days", *filter(str.isalpha, get_keyword_words())})
)
names = st.one_of(
    keywords,
    keywords.map(str.capitalize),
    st.sampled_from(["x", "Größe"]),
    st.text(SPECIAL_CHARACTERS, min_size=1, max_size=5),
).filter(str.strip)
texts = keywords | st.text(SPECIAL_CHARACTERS + "\n", max_size=5)
literals = st.one_of(
    st.builds(ast.TextLiteral, texts),
    st.builds(ast.UnquotedLiteral, st.sampled_from(UNQUOTED_VALUES)),
    st.just(ast.MissingLiteral()),
)


def build_tuple_strategy(items, min_size=1):
    return st.lists(items, min_size=min_size, max_size=max(3, min_size)).map(tuple)


def build_compound_formula_strategy(operands):
    # The parser folds a minus sign into an unquoted number, so it never negates one.
    negatable = operands.filter(lambda operand: not isinstance(operand, ast.UnquotedLiteral))
    function_names = st.sampled_from(["concat", "year", "date", "second", "before"])
    percentiles = st.sampled_from(["1", "12", "22", "99.9"]).map(ast.UnquotedLiteral)
    plain_aggregates = st.builds(ast.AggregateFormula, st.sampled_from(AGGREGATES), operands)
    return st.one_of(
        st.builds(ast.BinaryOperation, st.sampled_from(OPERATORS), operands, operands),
        st.builds(ast.UnaryOperation, st.sampled_from(["not", "is missing", "is not missing"]), operands),
        st.builds(ast.UnaryOperation, st.just("-"), negatable),
        st.builds(ast.Between, operands, operands, operands),
        st.builds(ast.OneOf, operands, build_tuple_strategy(literals)),
        st.builds(ast.Conditional, operands, operands, operands),
        st.builds(ast.FunctionCall, function_names, build_tuple_strategy(operands)),
        st.builds(ast.AggregateFormula, st.sampled_from(AGGREGATES), operands),
        st.builds(ast.AggregateFormula, st.sampled_from(["rank", "dense rank"]), operands, ascending=st.just(True)),
        st.builds(ast.AggregateFormula, st.sampled_from(["tile", "distinct list"]), operands, operands),
        # A moving sum over a duration is formatted as the mistake that the parser explains.
        st.builds(ast.AggregateFormula, st.just("moving sum"), operands, operands).filter(
            lambda aggregate: not isinstance(aggregate.parameter, ast.Duration)
        ),
        st.builds(ast.AggregateFormula, st.just("percentile"), operands, percentiles),
        st.builds(ast.DatasetSummary, plain_aggregates, st.builds(ast.DatasetRef, names, st.none() | st.just(2))),
        st.builds(ast.Duration, operands, st.sampled_from(["second", "day", "year"])),
    )


formulas = st.recursive(
    st.one_of(
        st.builds(ast.Identifier, names),
        literals,
        st.sampled_from([ast.EachColumn("value"), ast.EachColumn("name")]),
        st.sampled_from([ast.AggregateFormula("count"), ast.AggregateFormula("row number")]),
    ),
    build_compound_formula_strategy,
    max_leaves=6,
)

# The annotations whose strategy does not follow from their structure.
PRIMITIVE_STRATEGIES = {
    type(None): st.none(),
    bool: st.booleans(),
    **dict.fromkeys((ast.DatasetName, ast.ColumnName, ast.NewColumnName, ast.VariableName, ast.Label), names),
    ast.QuotedText: texts,
    ast.FilePath: names | names.map("{}.csv".format),
    ast.KeyPair: st.tuples(names, names) | names.map(lambda name: (name, name)),
    ast.LiteralValue: literals,
    ast.Formula: formulas,
    ast.NotationOptions: st.builds(
        ast.ReadOptions,
        date_order=st.sampled_from([None, "day/month/year", "month/day/year"]),
        decimal_mark=st.sampled_from([None, ",", "."]),
    ),
}


def build_node_strategy(node_type):
    """Return a strategy for the instances of `node_type` that the parser can produce."""
    strategies = {field.name: build_field_strategy(field.type, field.required) for field in fields(node_type)}
    if issubclass(node_type, ast.Step) and node_type.naming is ast.Naming.NONE:
        del strategies["name"]
    return st.builds(node_type, **strategies).filter(node_type.is_well_formed)


def build_field_strategy(annotation, is_required=True, constraints=None):
    """Return a strategy for `annotation`. A variable-length tuple is non-empty if `is_required`."""
    origin, arguments, constraints = get_origin(annotation), get_args(annotation), constraints or Meta()
    if constraints.examples:
        return st.sampled_from(constraints.examples)
    if origin is Annotated:
        return build_field_strategy(arguments[0], is_required, arguments[1])
    if origin is Literal:
        return st.sampled_from(arguments)
    if origin is Union:
        return st.one_of([build_field_strategy(member) for member in arguments])
    if origin is tuple and arguments[-1] is ...:
        return build_tuple_strategy(build_field_strategy(arguments[0]), constraints.min_length or int(is_required))
    if origin is tuple:
        return st.tuples(*map(build_field_strategy, arguments))
    if annotation is int:
        bounds = (constraints.ge or 0, 2000 if constraints.le is None else constraints.le)
        return st.integers(*bounds) | st.sampled_from(bounds)
    if annotation in PRIMITIVE_STRATEGIES:
        return PRIMITIVE_STRATEGIES[annotation]
    if isinstance(annotation, TypeAliasType):
        return build_field_strategy(annotation.__value__, is_required, constraints)
    if isinstance(annotation, type) and issubclass(annotation, ast.Node):
        return build_node_strategy(annotation)
    raise TypeError(f"No strategy for {annotation}: use an alias of ladle_grammar.ast.fields, or Meta(examples=...).")
