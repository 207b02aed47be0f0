from jobtrace.core.manifest import Library, Manifest

MANIFEST = Manifest(
    "sqlalchemy",
    imports={"sqlalchemy": ".hooks"},
    rules=[".reading.advice"],
    hot_calls={
        ("sqlalchemy.*._expire",): (
            "Each commit expires every object in the Session: commit less often, or set expire_on_commit=False."
        ),
        ("sqlalchemy.*from_joined*",): "joinedload repeats each parent for every child row: use selectinload.",
    },
    tested=[Library("sqlalchemy", "2.0", ["sqlalchemy"])],
)
