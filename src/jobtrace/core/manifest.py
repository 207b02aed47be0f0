"""What an integration says about itself. It is only data, so that reading it loads none of the integration's code."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

_NONE: "Mapping[Any, Any]" = {}


class Library:
    """A distribution that an integration is tested with, from version `oldest` on.

    Importing `modules` attaches every hook, so that `jobtrace doctor` can name the missing ones.
    """

    def __init__(self, distribution: str, oldest: str, modules: "Sequence[str]") -> None:
        self.distribution, self.oldest, self.modules = distribution, oldest, tuple(modules)


class Manifest:
    """A module's name that starts with a dot is relative to the package that holds the manifest.

    Inside a job:
        imports          For each module whose import is the signal, the module whose `attach(module)` then runs.
        signs            For each variable or command-line word that shows who started a process, the module whose
                         `enter(settings)` runs before the process's span begins.
        launchers        For each program that starts work elsewhere, the module with `on_launch(span, argv, environ)`.
        allocation       A module whose `take_place(settings)` puts `jobtrace run` inside the scheduler's job.
        servers          How the command lines of long-lived processes start. They record only inside a run.
        subcommands      For each of the system's programs, how many of its first words are safe to record.
        plumbing         How the names begin of modules that only move other people's work about, or a function's.
        bystanders       The modules whose threads never run the job's own code, such as a progress bar's.
        packers          Each "module.function" that calls the entry point of a job which was packed into one file.
        inherited        Variables that children need in order to record as their parent does.
        step_variables   Variables that tell apart groups of processes which the system ends together.
        gpu_variables    Variables that show that the visible GPUs were set aside for this job.
        debug_aids       For each of the system's slow aids to debugging, the "module.function" that says if it is on.
        stock            The ledger category of each stock OpenTelemetry instrumentation that traces the same calls.

    In the commands:
        tested           The libraries that `jobtrace doctor` checks.
        rules            Modules that each define a `RULE`.
        hot_calls        Advice for `hot_code`, by patterns such as "pandas.*.apply" for the call that the time is in.
        requests         By title, how to ask the system for {cpu} or {whole_cpus} CPUs, and then for {mib} MiB.
        reconcile        A module whose `reconcile(by_id, parts)` fits the system's timeline to the processes in it.
        commands         Modules with a click `command`, by its name under `jobtrace`.
        importers        The same, under `jobtrace import`.
    """

    def __init__(
        self,
        name: str,
        *,
        imports: "Mapping[str, str]" = _NONE,
        signs: "Mapping[str, str]" = _NONE,
        launchers: "Mapping[str, str]" = _NONE,
        allocation: str = "",
        servers: "Sequence[str]" = (),
        subcommands: "Mapping[str, int]" = _NONE,
        plumbing: "Sequence[str]" = (),
        bystanders: "Sequence[str]" = (),
        packers: "Sequence[str]" = (),
        inherited: "Sequence[str]" = (),
        step_variables: "Sequence[str]" = (),
        gpu_variables: "Sequence[str]" = (),
        debug_aids: "Mapping[str, str]" = _NONE,
        stock: "Mapping[str, str]" = _NONE,
        tested: "Sequence[Library]" = (),
        rules: "Sequence[str]" = (),
        hot_calls: "Mapping[tuple[str, ...], str]" = _NONE,
        requests: "Mapping[str, tuple[str, str]]" = _NONE,
        reconcile: str = "",
        commands: "Mapping[str, str]" = _NONE,
        importers: "Mapping[str, str]" = _NONE,
    ) -> None:
        self.name = name
        self.imports, self.signs, self.launchers, self.allocation = imports, signs, launchers, allocation
        self.servers, self.subcommands, self.plumbing, self.stock = servers, subcommands, plumbing, stock
        self.inherited, self.step_variables, self.gpu_variables = inherited, step_variables, gpu_variables
        self.tested, self.rules, self.hot_calls, self.reconcile = tested, rules, hot_calls, reconcile
        self.requests, self.commands, self.importers, self.bystanders = requests, commands, importers, bystanders
        self.debug_aids, self.packers, self.package = debug_aids, packers, ""

    def module(self, name: str) -> str:
        return self.package + name if name.startswith(".") else name

    def check(self) -> None:
        """Raise TypeError for a field of the wrong shape. One name given for a list would be read as its letters."""
        for field, default in vars(Manifest("")).items():
            value = getattr(self, field)
            if default is _NONE:
                is_fit, wanted = hasattr(value, "items"), "a dict"
            elif default == ():
                is_fit, wanted = isinstance(value, list | tuple | set | frozenset), "a list"
            else:
                is_fit, wanted = isinstance(value, str), "text"
            if not is_fit:
                raise TypeError(f"the manifest's {field} must be {wanted}")
        if not all(isinstance(name, str) for name in self._names()):
            raise TypeError("the manifest's names of modules, commands and variables must be text")

    def _names(self) -> list[object]:
        lists = self.servers, self.plumbing, self.bystanders, self.inherited, self.step_variables, self.gpu_variables
        pairs = self.imports, self.signs, self.launchers, self.commands, self.importers, self.stock, self.debug_aids
        groups = [*lists, self.packers, self.rules, *pairs, *[each.values() for each in pairs]]
        return [name for group in groups for name in group]

    def add_to(self, table: "dict[str, Any]") -> None:
        """Enter what a job needs in the start-up table."""
        for column, hooks in (("IMPORTS", self.imports), ("SIGNS", self.signs), ("LAUNCHERS", self.launchers)):
            table[column] += tuple([(signal, self.name, self.module(hook)) for signal, hook in hooks.items()])
        table["SERVERS"] += tuple(self.servers)
        table["PLUMBING"] += tuple(self.plumbing)
        table["BYSTANDERS"] += tuple(self.bystanders)
        table["PACKERS"] += tuple(self.packers)
        table["INHERITED"] += tuple(self.inherited)
        table["STEP_VARIABLES"] += tuple(self.step_variables)
        table["GPU_VARIABLES"] += tuple(self.gpu_variables)
        table["SUBCOMMANDS"].update(self.subcommands)
        table["DEBUG_AIDS"].update(self.debug_aids)
        table["STOCK"].update(self.stock)


def manifest_in(module_name: str) -> Manifest:
    try:
        module = __import__(module_name, fromlist=["MANIFEST"])
    except SystemExit as error:
        # A plug-in that gives up, say for want of a setting, must not take the job or the command with it.
        raise ImportError(f"{module_name} exits when it is imported") from error
    manifest = module.MANIFEST
    if not isinstance(manifest, Manifest):
        raise TypeError(f"{module_name}.MANIFEST isn't a jobtrace.instrument.Manifest")
    manifest.package = module.__package__ or ""
    manifest.check()
    return manifest


def names_in(text: str) -> list[str]:
    """The items of a variable such as JOBTRACE_PLUGINS."""
    return text.replace(",", " ").split()
