"""Database drivers. `database` makes the spans, and one module per driver says when."""
