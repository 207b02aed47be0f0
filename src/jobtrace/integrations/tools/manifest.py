from jobtrace.core.manifest import Manifest

MANIFEST = Manifest(
    "tools",
    servers=["daphne", "gunicorn", "hypercorn", "uvicorn"],
    bystanders=["tqdm._monitor"],
    # shiv's and pex's.
    packers=["_bootstrap.run", "pex.pex.execute_entry_point"],
    subcommands={
        **dict.fromkeys(("aws", "gcloud"), 2),
        **dict.fromkeys(("cargo", "conda", "docker", "git", "gsutil", "npm", "pip", "terraform", "uv"), 1),
    },
)
