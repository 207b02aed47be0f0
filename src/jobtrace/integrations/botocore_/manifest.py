from jobtrace.core.manifest import Library, Manifest

MANIFEST = Manifest(
    "botocore",
    imports={"botocore.endpoint": ".hooks", "aiobotocore.endpoint": ".hooks"},
    stock={"botocore": "network"},
    tested=[
        Library("botocore", "1.34", ["botocore.endpoint"]),
        Library("aiobotocore", "2.13", ["aiobotocore.endpoint"]),
    ],
    rules=[".reading.advice"],
)
