"""Tells a process that starts in a pod where it is. Runs at start-up, so it imports next to nothing."""

from jobtrace import conventions as names
from jobtrace.record import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.record.settings import Settings

_NAMESPACE_FILE = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"


def enter(settings: "Settings") -> None:
    found = {names.POD_NAME: settings.environ.get("HOSTNAME"), names.NAMESPACE: system.read(_NAMESPACE_FILE).strip()}
    settings.resource.update({key: value for key, value in found.items() if value})
