from jobtrace.core.manifest import Library, Manifest

MANIFEST = Manifest(
    "joblib",
    imports={
        "joblib.externals.loky.process_executor": ".hooks",
        "joblib.parallel": ".task_names",
        "joblib._utils": ".task_names",
    },
    plumbing=["joblib.externals.loky.", "joblib.parallel._retrieve"],
    tested=[Library("joblib", "1.4", ["joblib"])],
)
