from jobtrace.core.manifest import Library, Manifest

_SERVERS = ("console", "kernel", "kernelgateway", "lab", "nbclassic", "notebook", "qtconsole", "server")

MANIFEST = Manifest(
    "ipykernel",
    imports={"ipykernel.zmqshell": ".cells"},
    signs={"ipykernel_launcher": ".kernel"},
    servers=["ipykernel_launcher", "jupyterhub", *(f"jupyter{gap}{name}" for name in _SERVERS for gap in " -")],
    subcommands={"jupyter": 1},
    # Their threads carry the kernel's messages, and save its history.
    plumbing=[
        *(f"ipykernel.{module}" for module in ("control", "heartbeat", "iostream", "parentpoller", "shellchannel")),
        "IPython.core.history",
        "jupyter_client.channels",
    ],
    tested=[Library("ipykernel", "7.4", ["ipykernel.zmqshell"])],
)
