from jobtrace.core.manifest import Manifest

MANIFEST = Manifest(
    "django",
    rules=[".reading.advice"],
    hot_calls={
        ("django.*__len__", "django.*__bool__"): (
            "That makes an object of every row. If only their number matters, use count() or exists()."
        ),
        ("django.*__iter__", "django.*_iterator"): (
            "That makes an object of every row: filter or aggregate in the query, or ask for values_list()."
        ),
        ("django.*bulk_update",): (
            "bulk_update builds a CASE for each row and field: use update(), or bulk_create with update_conflicts."
        ),
    },
)
