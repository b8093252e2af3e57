"""Type aliases that state what a node's field holds.

The round-trip test derives its Hypothesis strategies from these, and `Step.get_created_columns` reads `NewColumnName`.
For other constraints use `Literal[...]`, or `Annotated[..., msgspec.Meta(...)]` with `ge`, `le`, `min_length` or
`examples`. A tuple field without a default is never empty.
"""

from typing import Annotated

from msgspec import Meta

type DatasetName = str
type ColumnName = str  # Until the step is compiled, a `ColumnSelector` can stand in its place.
type NewColumnName = str  # A column that the step creates.
type VariableName = str
type Label = str  # The name of a sheet or a database table.
type QuotedText = str
type FilePath = str  # A path or a glob pattern.
type KeyPair = tuple[ColumnName, ColumnName]  # A key column of the left input, and the one of the right input.
type Separator = Annotated[str, Meta(examples=[";", "\t", "|", '"'])]
type TypeName = Annotated[
    str, Meta(examples=["text", "integer", "decimal", "number", "float", "money", "percent", "boolean", "date", "time"])
]
