"""Turns tracing on and off: joins the recorder to the integrations."""

import os
import sys

from jobtrace import integrations
from jobtrace.integrations import interpreter
from jobtrace.record import opening, patching
from jobtrace.record.commands import is_jobtrace, is_server
from jobtrace.record.runtime import guarded, runtime
from jobtrace.record.settings import Settings, flag


@guarded
def from_environment() -> None:
    if runtime.settings is None and flag(os.environ, "JOBTRACE") and not is_jobtrace(sys.orig_argv):
        settings = _prepare({})
        opening.start(settings)
        interpreter.install()
        # Another .pth file may have imported a library, and an integration's enter() may have loaded the recorder.
        if settings.sample or any(map(sys.modules.__contains__, ("jobtrace.record.spans", *integrations.TRIGGERS))):
            opening.wake()
        if runtime.process is not None:
            runtime.process.record_time_so_far("interpreter start-up")


def install(
    *,
    dir: "str | os.PathLike[str] | None" = None,
    run_id: str | None = None,
    sample: bool | None = None,
    service: bool | None = None,
    db: str | None = None,
    flush_timeout: float | None = None,
    endpoint: str | None = None,
    service_name: str | None = None,
) -> None:
    """Trace this process and its children, as JOBTRACE=1 does.

    Each option overrides the variable of the same name. Nothing happens if tracing is already on, or if JOBTRACE=0.
    """
    options = {
        "JOBTRACE_DIR": dir and os.fspath(dir),
        "JOBTRACE_RUN_ID": run_id,
        "JOBTRACE_SAMPLE": sample,
        "JOBTRACE_SERVICE": service,
        "JOBTRACE_DB": db,
        "JOBTRACE_FLUSH_TIMEOUT": flush_timeout,
        "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint,
        "OTEL_SERVICE_NAME": service_name,
    }
    if runtime.settings is None and flag(os.environ, "JOBTRACE") is not False:
        overrides = {name: str(value) for name, value in options.items() if value is not None}
        _install(overrides)


@guarded
def uninstall() -> None:
    """End this process's part of the run and take the patches out."""
    if runtime.settings is not None:
        from jobtrace.record import imports, process

        process.finish()
        imports.forget_callbacks()
        patching.undo_all()


@guarded
def _install(overrides: dict[str, str]) -> None:
    from jobtrace.record import process

    settings = _prepare(overrides)
    # First, because attaching an integration may import a library that another one is waiting for.
    interpreter.install()
    process.start(settings, at_startup=False)


def _prepare(overrides: dict[str, str]) -> Settings:
    settings = Settings(overrides)
    settings.service = settings.service or is_server(sys.orig_argv)
    integrations.enter_surroundings(settings)
    runtime.on_waking.append(_attach_integrations)
    return settings


def _attach_integrations() -> None:
    from jobtrace.record import imports, process

    interpreter.import_span = imports.Import
    integrations.install()
    if runtime.base is not None:
        process.start_sampler()
