from jobtrace.core.manifest import Library, Manifest

MANIFEST = Manifest(
    "httpx",
    imports={"httpx": ".hooks", "httpx2": ".hooks"},
    stock={"httpx": "network"},
    hot_calls={
        tuple(f"httpx*.{name}" for name in ("get", "post", "put", "patch", "delete", "head", "request", "stream")): (
            "Each such call makes a client and loads its certificates: make one httpx.Client, and reuse it."
        )
    },
    tested=[Library("httpx", "0.27", ["httpx"]), Library("httpx2", "2.18", ["httpx2"])],
)
