from jobtrace.core.manifest import Library, Manifest

MANIFEST = Manifest(
    "mongodb",
    imports={"pymongo": ".hooks"},
    # A client's monitors wait on their server for as long as it lives, and the job doesn't wait for that.
    plumbing=["pymongo.periodic_executor", "pymongo.synchronous.periodic_executor"],
    stock={"pymongo": "db"},
    tested=[Library("pymongo", "4.9", ["pymongo"])],
    rules=[".reading.advice"],
)
