"""Outgoing HTTP. `exchange` makes the spans, and one module per client says when."""
