"""Plain English: sentences that are resolved against the datasets, columns, types and values in scope.

    text ─words→ tokenizer(scope) ─token lattice→ chart_parser(rules, builders) ─→ readings

To add a synonym, edit `vocabulary.toml`. To add a phrasing, edit a file of `rules/`, whose conventions are described in
`rules/basics.lark`. A new meaning also needs a function in `builders/`. `readings.find_readings` is the entry point.
"""
