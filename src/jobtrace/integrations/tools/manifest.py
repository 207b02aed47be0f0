from jobtrace.core.manifest import Manifest

MANIFEST = Manifest(
    "tools",
    servers=["daphne", "gunicorn", "hypercorn", "uvicorn"],
    bystanders=["tqdm._monitor"],
    subcommands={
        **dict.fromkeys(("aws", "gcloud"), 2),
        **dict.fromkeys(("cargo", "conda", "docker", "git", "gsutil", "npm", "pip", "terraform", "uv"), 1),
    },
)
