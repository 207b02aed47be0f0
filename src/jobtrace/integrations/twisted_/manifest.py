from jobtrace.core.manifest import Library, Manifest

MANIFEST = Manifest(
    "twisted",
    imports={"twisted.web._newclient": ".hooks"},
    tested=[Library("twisted", "26.10", ["twisted.web.client"])],
)
