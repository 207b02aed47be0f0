from jobtrace.core.manifest import Library, Manifest

MANIFEST = Manifest(
    "scrapy",
    imports={"scrapy.core.downloader": ".hooks"},
    tested=[Library("scrapy", "2.20", ["scrapy.core.downloader"])],
    rules=[".reading.advice"],
)
