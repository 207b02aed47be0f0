from jobtrace.core.manifest import Library, Manifest

MANIFEST = Manifest(
    "celery",
    imports={"celery": ".hooks"},
    # The subcommand follows options, where it can't be told from their values. So every command counts as a server.
    servers=["celery"],
    tested=[Library("celery", "5.7", ["celery.app.trace", "celery.backends.redis", "celery.result"])],
    rules=[".reading.advice"],
    reconcile=".reading.reconcile",
)
