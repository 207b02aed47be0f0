"""Find out why a batch job is slow: one OpenTelemetry trace per run, explained in seconds per cause."""

# Every traced process imports this file at start-up, so the API loads on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from jobtrace.activation import install, uninstall
    from jobtrace.record.api import carrier, flush, run, span

__version__ = "0.1.0"
__all__ = ["carrier", "flush", "install", "run", "span", "uninstall"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'jobtrace' has no attribute {name!r}")
        home = "jobtrace.activation" if name.endswith("install") else "jobtrace.record.api"
        value = globals()[name] = getattr(__import__(home, fromlist=[name]), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
