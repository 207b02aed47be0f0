from jobtrace.core.manifest import Manifest

MANIFEST = Manifest("sqlite3", imports={"sqlite3": ".hooks"}, stock={"sqlite3": "db"}, rules=[".reading.advice"])
