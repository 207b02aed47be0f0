from jobtrace.core.manifest import Library, Manifest

MANIFEST = Manifest(
    "dask",
    imports={"distributed": ".hooks"},
    servers=[
        *[f"dask{gap}{command}" for gap in " -" for command in ("scheduler", "spec", "worker")],
        *[f"distributed.cli.dask_{command}" for command in ("scheduler", "spec", "worker")],
    ],
    subcommands={"dask": 1},
    plumbing=["distributed."],
    tested=[Library("distributed", "2026.11", ["distributed"])],
    rules=[".reading.advice"],
    hot_calls={
        ("dask.compute", "dask.*.compute", "xarray.*.compute", "xarray.*.load"): (
            "If the chunks or partitions are small, make them larger: Dask spends this time on its graph of tasks."
        ),
    },
)
