"""The functions that the aliases of the rules name. Each module serves one rule file, or one part of it."""

from ladle_grammar.english.builders import (  # noqa: F401  (importing them registers their functions)
    aggregates,
    basics,
    branches,
    changes,
    cleaning,
    columns,
    combining,
    conditions,
    explanations,
    files,
    formulas,
    ordering,
    predicates,
    presentation,
    rows,
    summaries,
    text_formulas,
)
