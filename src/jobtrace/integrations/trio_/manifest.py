from jobtrace.core.manifest import Library, Manifest

MANIFEST = Manifest("trio", imports={"trio": ".loop"}, tested=[Library("trio", "0.35", ["trio"])])
