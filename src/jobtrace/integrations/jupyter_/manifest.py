from jobtrace.core.manifest import Library, Manifest

_SUBCOMMANDS = ("console", "kernel", "kernelgateway", "lab", "labhub", "nbclassic", "notebook", "qtconsole", "server")
_SERVERS = ("ipykernel_launcher", "jupyter_server", "jupyterhub", "jupyterhub-singleuser", "jupyterlab", "voila")

MANIFEST = Manifest(
    "ipykernel",
    imports={"ipykernel.zmqshell": ".cells", "nbclient.client": ".kernel"},
    signs={"ipykernel_launcher": ".kernel"},
    servers=[*_SERVERS, *(f"jupyter{gap}{name}" for name in _SUBCOMMANDS for gap in " -")],
    subcommands={"jupyter": 1},
    # Their threads carry the kernel's messages, and save its history.
    plumbing=[
        *(f"ipykernel.{module}" for module in ("control", "heartbeat", "iostream", "parentpoller", "shellchannel")),
        "IPython.core.history",
        "jupyter_client.channels",
    ],
    tested=[Library("ipykernel", "7.4", ["ipykernel.zmqshell"])],
)
