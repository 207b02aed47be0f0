from jobtrace.core.manifest import Library, Manifest

MANIFEST = Manifest("uvloop", imports={"uvloop": ".hooks"}, tested=[Library("uvloop", "0.24", ["uvloop"])])
