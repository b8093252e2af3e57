"""The logical plan: data types, expressions and operators. It reads no data, and depends on no engine or grammar."""
