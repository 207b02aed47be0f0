from jobtrace.core.manifest import Library, Manifest

MANIFEST = Manifest("gevent", imports={"gevent": ".loop"}, tested=[Library("gevent", "26.9", ["gevent"])])
