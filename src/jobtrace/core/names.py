"""The span, attribute and category names that writers and readers share. docs/spans.md describes them."""

from jobtrace.core.startup_names import *  # noqa: F403

# Span kinds, numbered as in OTLP.
INTERNAL = 1
SERVER = 2
CLIENT = 3
PRODUCER = 4
CONSUMER = 5

# The values of CATEGORY: which ledger category a span's own time belongs to.
# A span without one explains nothing by itself.
QUEUE = "queue"
CONTROLLER = "controller"
SCHEDULING = "scheduling"
IMAGE_PULL = "image_pull"
IMPORTS = "imports"
EXIT = "exit"
ORCHESTRATOR = "orchestrator"
DB_CONNECT = "db_connect"
DB = "db"
K8S_API = "k8s_api"
NETWORK = "network"
COMPUTE = "compute"
CPU_WAIT = "cpu_wait"
BLOCKED = "blocked"
UNEXPLAINED = "unexplained"
CATEGORIES = (
    QUEUE,
    CONTROLLER,
    SCHEDULING,
    IMAGE_PULL,
    STARTUP,  # noqa: F405
    IMPORTS,
    EXIT,
    ORCHESTRATOR,
    DB_CONNECT,
    DB,
    K8S_API,
    NETWORK,
    COMPUTE,
    CPU_WAIT,
    BLOCKED,
    UNEXPLAINED,
)
# Calls to other systems. While a thread is in one, it isn't waiting for the run's other work.
CALLS = (DB, DB_CONNECT, NETWORK, K8S_API)
# For the user's code inside a framework's span, whose category it would otherwise inherit.
NO_CATEGORY = "none"

# The values of ROLE: what a span stands for.
RUN = "run"
SPAWN = "spawn"
THREAD = "thread"
TASK = "task"
POOL_QUEUE = "pool_queue"
STEP = "step"
JOB = "job"
PHASE = "phase"
SAMPLE = "sample"
MARKER = "marker"

# The span of a parent's own time in a fork.
FORKING = "forking"
FORK_SERVER = "waiting for the fork server"
# From a process's last exit handler until it has gone.
TEARDOWN = "interpreter teardown"

# Runs.
RUN_NAME = "jobtrace.run.name"
RUN_STARTED = "run.started"
# A marker under the root, with the ledger and the top findings as attributes that begin with VERDICT.
RUN_VERDICT = "run.verdict"
VERDICT = "jobtrace.verdict."

# How a span takes part in the critical path.
BACKGROUND = "jobtrace.background"
YIELDS = "jobtrace.yields"
DAEMON = "jobtrace.daemon"
LINK_TYPE = "jobtrace.link.type"
DEPENDS_ON = "depends_on"
ORIGIN = "origin"

# What is known about a span's completeness.
UNFINISHED = "jobtrace.unfinished"
RUNNING = "jobtrace.running"
PLACEHOLDER = "jobtrace.placeholder"
RESOLUTION_S = "jobtrace.resolution_s"

# Added by the shipper for backends, and removed by readers.
SELF_S = "jobtrace.self_s"
ORIGINAL = "jobtrace.original"
# Marks a span that the program's own OpenTelemetry provider sends.
EXPORTED = "jobtrace.exported"

# Folded repeats of one call.
COUNT = "jobtrace.count"
TOTAL_S = "jobtrace.total_s"
MAX_S = "jobtrace.max_s"
OVERLAPPED_S = "jobtrace.overlapped_s"
MOST_IN_FLIGHT = "jobtrace.most_in_flight"

# CPU, of the thread that ran the span unless said otherwise.
CPU_SHARE = "jobtrace.cpu_share"
CPU_WAIT_SHARE = "jobtrace.cpu_wait_share"
CHILD_CPU_S = "jobtrace.child.cpu_s"
CHILD_CPU_WAIT_S = "jobtrace.child.cpu_wait_s"
# On a shell command that is one pipe: its programs.
PIPE_OF = "jobtrace.child.pipe_of"
OOM_KILLED = "jobtrace.oom_killed"

# Processes and threads.
EXIT_CODE = "process.exit.code"
EXIT_CODE_UNKNOWN = "jobtrace.process.exit_code_unknown"
START_METHOD = "jobtrace.spawn.method"
# Its parent sent it a signal to stop.
STOPPED = "jobtrace.spawn.stopped"
# The stage of a span in which a launcher packs or unpacks a task's arguments, and their size on the task.
ARGUMENTS = "arguments"
ARGUMENT_BYTES = "jobtrace.task.argument_bytes"
# On a process that ended by exec: the name of the program that took its place.
REPLACED_BY = "jobtrace.process.replaced_by"
COLLECTED_LATE = "jobtrace.spawn.collected_late"
ENDS_WHEN_LAST_SEEN = "jobtrace.spawn.ends_when_last_seen"
THREAD_ID = "thread.id"

# Pools.
POOL = "jobtrace.pool.type"
# The type of a pool that lends connections to a database.
CONNECTION_POOL = "connections"
POOL_WORKERS = "jobtrace.pool.workers"
# What the user changes to make a pool of connections larger.
POOL_SETTING = "jobtrace.pool.setting"
QUEUED_S = "jobtrace.pool.queued_s"

# Places in code, and imports.
CODE_FILE = "code.file.path"
CODE_LINE = "code.line.number"
CODE_FUNCTION = "code.function.name"
MODULE = "jobtrace.import.module"
# Modules that had no cached bytecode, among an import and those that it caused.
COMPILED_MODULES = "jobtrace.import.compiled_modules"
COMPILED_S = "jobtrace.import.compiled_s"

# What the sampler saw. STALL is the kind of a sample.
STALL = "jobtrace.stall.kind"
STALL_LOCK = "lock"
STALL_GIL = "gil"
STALL_SLEEP = "sleep"
STALL_SOCKET = "socket"
STALL_WAIT = "wait"
STALL_CALL = "call"
STALL_DISK = "disk"
STALL_OUTPUT = "output"
STALL_FAULT = "fault"
STALL_STOPPED = "stopped"
# The thread waits for threads that native code started, and those compute.
STALL_NATIVE = "native"
STALL_COMPUTE = "compute"
# No sample has this kind. Readers give it to the collector's part of a line.
STALL_GC = "gc"
# These two lie over the others: an event loop was kept from its other tasks, and a pool's own thread moved data.
STALL_LOOP = "loop"
STALL_POOL = "pool"
STALL_SHARE = "jobtrace.stall.share"
# What a wait is for: "future", "pool", "queue", "event", "thread", "child", "pipe" or "task".
AWAITED = "jobtrace.stall.awaited"
AWAITED_THREAD = "jobtrace.stall.awaited_thread"
STALL_OTHERS = "jobtrace.stall.other_threads"
CALLED_BACK_S = "jobtrace.stall.called_back_s"
# The file, stream or peer of a system call, the kind of call, and how often the thread went to sleep there.
STALL_TARGET = "jobtrace.stall.target"
STALL_OPERATION = "jobtrace.stall.operation"
STALL_WAITS = "jobtrace.stall.waits"
# Of a sleep in an `except` block: the type of the exception.
AFTER_ERROR = "jobtrace.stall.after_error"
# On a socket: the connections seen, and the requests and replies on each from when it was first seen.
STALL_CONNECTIONS = "jobtrace.stall.connections"
STALL_TRIPS = "jobtrace.stall.round_trips"
# The time-out that a wait on an event or a queue was given.
STALL_TIMEOUT_S = "jobtrace.stall.timeout_s"
LOOP_LATE_S = "jobtrace.loop.late_s"
AWAITS_A_CALL = "jobtrace.stall.awaits_a_call"
STALL_QUEUING = "queuing"
# Of tasks that queue at one line: how many of those that were looked at, and for what.
# On a thread of a library's own, such as a pool's, for as long as it runs the job's code.
ERRAND = "jobtrace.errand"
QUEUING_TASKS, QUEUING_FOR = "jobtrace.loop.queuing", "jobtrace.loop.queuing_for"
# On a wait for a socket that has no peer on a network, in a process that has children.
MAY_BE_A_CHILDS = "jobtrace.stall.may_be_a_childs"
# The most of an idle loop's tasks that were seen awaiting at a sample's line.
LOOP_AWAITING = "jobtrace.loop.awaiting"
LOOP_READY = "jobtrace.loop.ready"
AT_RELEASE = "jobtrace.stall.at_release"
# Of a sample's computing, the seconds in which a loop's iterator was seen at work without the GIL.
ITERATING_S = "jobtrace.stall.iterating_s"
DURING_CALLS = "jobtrace.stall.during_calls"
# The library call beneath a line of the job's, and the job's own lines above it.
CODE_CALL = "jobtrace.code.call"
CODE_CALLERS = "jobtrace.code.callers"
# In place of a call: the operator that a line's time is in.
OPERATORS = OPERATOR_IN, OPERATOR_SLICE, OPERATOR_DELETE, OPERATOR_ADD, OPERATOR_OTHER = "in", "[:]", "del", "+", "*"
# Likewise: a loop that only tests a variable.
SPINNING = "while"
# The functions beneath that call that had most of a line's time, outermost first.
CODE_INSIDE = "jobtrace.code.inside"
# Among those: that the line's function calls itself, and that it makes an argument for a logger's `debug`.
RECURSION, FOR_DEBUG = "(recursion)", "(debug message)"
# Another call on the same line that had a good part of its time.
CODE_SECOND_CALL = "jobtrace.code.second_call"
# An earlier line whose operator the interpreter can't be stopped in, so that its time is seen here.
CODE_EARLIER_LINE = "jobtrace.code.earlier_line"
NATIVE_S = "jobtrace.native_s"
GC_S = "jobtrace.gc.seconds"
GC_COLLECTIONS = "jobtrace.gc.collections"
# On a sample from before the collector was timed: how many collections the process had had by its end.
GC_UNTIMED = "jobtrace.gc.untimed"
CPUS_USED = "jobtrace.cpus_used"
# How many of the sampler's looks found a thread at one line.
LOOKS = "jobtrace.looks"
# The hottest lines of a computing sample. For each key here, it has a list named with this prefix, in step.
HOT = "jobtrace.hot."
HOT_COLUMNS = {
    "files": CODE_FILE,
    "lines": CODE_LINE,
    "functions": CODE_FUNCTION,
    "calls": CODE_CALL,
    "callers": CODE_CALLERS,
    "earlier_lines": CODE_EARLIER_LINE,
    "seconds": TOTAL_S,
    "native_s": NATIVE_S,
    "gc_s": GC_S,
    "inside": CODE_INSIDE,
    "looks": LOOKS,
    "second_calls": CODE_SECOND_CALL,
}
HOT_FUNCTIONS = "jobtrace.hot_functions"
# Reads and writes, of a sample's thread or of a whole process.
IO_READ_BYTES = "jobtrace.io.read_bytes"
IO_WRITTEN_BYTES = "jobtrace.io.written_bytes"
IO_OPERATIONS = "jobtrace.io.operations"
# On a process.
PEAK_MEMORY = "jobtrace.memory.peak_bytes"
# Resident pages that other processes have too, such as those that a fork left shared.
SHARED_MEMORY = "jobtrace.memory.shared_bytes"
# Readings over the process's life, as lists in step: seconds since its start, CPU seconds so far, resident bytes, and
# bytes to and from disks so far.
READINGS = tuple(["jobtrace.readings." + each for each in ("at_s", "cpu_s", "resident_bytes", "disk_bytes")])
MAJOR_FAULTS = "jobtrace.memory.major_faults"
DISK_READ_BYTES = "jobtrace.disk.read_bytes"
DISK_WRITTEN_BYTES = "jobtrace.disk.written_bytes"
KERNEL_S = "jobtrace.process.kernel_s"
# How long after its start the main program had returned, if Python then waited for other threads.
MAIN_RETURNED_S = "jobtrace.process.main_returned_s"
DEBUG_AIDS = "jobtrace.process.debug_aids"
LIBRARIES = "jobtrace.process.libraries"
CPU_MODEL = "host.cpu.model.name"
# Of the CPU time that the whole virtual machine wanted while the process ran.
STOLEN_SHARE = "jobtrace.host.stolen_share"
NICENESS = "jobtrace.process.niceness"
MEMORY_LIMIT_HITS = "jobtrace.cgroup.memory_limit_hits"
REFAULTED_BYTES = "jobtrace.cgroup.refaulted_bytes"
RUNNABLE_THREADS = "jobtrace.threads.runnable"
NATIVE_THREADS = "jobtrace.threads.native"
THREAD_SETTING = "jobtrace.threads.setting"
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
)
# Those of its libraries that had loaded a compiled module.
NATIVE_LIBRARIES = "jobtrace.process.native_libraries"
# With read() and its like, so from files and pipes. Its modules count, and so do the children that it has collected.
READ_BYTES = "jobtrace.process.read_bytes"
LOCALE = "jobtrace.process.locale"
SWITCHES = "jobtrace.process.switches"
# In the name of a variable that chooses how the interpreter or a library computes.
ENGINE_WORDS = {"JIT", "GIL", "IMPLEMENTATION", "PURE", "PUREPYTHON", "EXTENSIONS", "CEXT", "MALLOC", "PYTHONMALLOC"}
OUTPUT_BUFFERING, UNBUFFERED = "jobtrace.process.output_buffering", "unbuffered"
LOG_LEVEL, LOG_LEVELS = "jobtrace.process.log_level", ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")
TEMPORARY_FOLDER = "jobtrace.process.temporary_folder"
# As lists in step.
SEARCH_PATH, SEARCH_PATH_MODULES = "jobtrace.process.search_path", "jobtrace.process.search_path_modules"
OPEN_FILE_LIMIT = "jobtrace.process.open_file_limit"
# Stands among the switches for any variable that names a proxy.
PROXY = "a proxy"
HOST_CPUS = "jobtrace.host.cpu_count"
# On the open spans of a process whose heartbeat was overdue: for how long, and "compute" or "stopped" if that is known.
SILENT_S = "jobtrace.now.silent_s"
SILENT_STATE = "jobtrace.now.silent_state"
# On a span inside which other runs began: the latest one's trace id.
INNER_RUN = "jobtrace.run.inner"
# On a process that didn't close its journal: the seconds from its last record to its death.
UNHEARD_S = "jobtrace.process.unheard_s"
# The state of a silent process that went on to exit by itself.
UNRECORDED = "unrecorded"
# On a process that hasn't ended, or was killed: what its threads were last doing, and for how many seconds.
DOING = "jobtrace.now.doing"
DOING_S = "jobtrace.now.seconds"

# Databases. DB_OWNER names the framework whose own query this is; the user's queries have none.
DB_SYSTEM = "db.system.name"
DB_NAMESPACE = "db.namespace"
DB_QUERY_TEXT = "db.query.text"
DB_QUERY_SUMMARY = "db.query.summary"
DB_OWNER = "jobtrace.db.owner"
# For one call that goes to the server many times.
DB_ROUND_TRIPS = "jobtrace.db.round_trips"
# The rows that a call returned or changed, and the commands that it sent together. A fold has neither.
DB_ROWS = "jobtrace.db.rows"
# On a process: the lines that loop over a cursor, each as "job.py:12" and the start of its statement.
DB_LOOPS = "jobtrace.db.loops"
DB_BATCH_SIZE = "db.operation.batch.size"
DB_STATUS_CODE = "db.response.status_code"
SERVER_ADDRESS = "server.address"
SERVER_PORT = "server.port"

# HTTP, and the instrumentation that made a span which joined the run through OpenTelemetry.
HTTP_METHOD = "http.request.method"
HTTP_STATUS = "http.response.status_code"
URL = "url.full"
RESEND_COUNT = "http.request.resend_count"
SCOPE = "otel.scope.name"

# Orchestrators.
SYSTEM = "jobtrace.system"
ERROR_TYPE = "error.type"

# Batch schedulers. Jobs of one group, such as an array's tasks and their attempts, are depended on as a whole.
JOB_GROUP = "jobtrace.job.group"
JOB_STATE = "jobtrace.job.state"
JOB_ATTEMPT = "jobtrace.job.attempt"

# What an import waited for a filesystem, less the figures of the import spans inside it.
FS_MOUNT = "jobtrace.fs.mount"
FS_TYPE = "jobtrace.fs.type"
FS_WAIT_S = "jobtrace.fs.wait_s"
FS_OPERATIONS = "jobtrace.fs.operations"
FS_OTHER_WAITS = "jobtrace.fs.other_waits"
NFS_REQUESTS = "jobtrace.nfs.requests"
NFS_ROUND_TRIP_S = "jobtrace.nfs.round_trip_s"
NFS_RETRANSMISSIONS = "jobtrace.nfs.retransmissions"
# Types of filesystem whose every uncached operation is a request to a server. FUSE types read "fuse.NAME".
SHARED_FILESYSTEMS = ("nfs", "lustre", "gpfs", "fuse", "beegfs", "ceph", "cifs", "smb", "panfs", "wekafs", "9p", "afs")

# Resources.
POD_NAME = "k8s.pod.name"

# Timelines. A draft stands in for the span with this id, until that one or a later draft is written.
DRAFT_OF = "jobtrace.draft_of"
WAIT_REASON = "jobtrace.wait.reason"
# A span named METRICS has an attribute with this prefix for each sampled counter: its growth during the run.
METRICS = "metrics"
METRIC_PREFIX = "jobtrace.metric."
METRICS_WINDOW_S = "jobtrace.metrics.window_s"

# Pipelines. STAGE says which part of a step a span is.
STAGE = "jobtrace.stage"
CACHE_HIT = "jobtrace.cache_hit"
ATTEMPTS = "jobtrace.attempts"
# The name of the span for a launcher's pause between two tries.
RETRY_DELAY = "retry delay"
# On a link: the step waits for the other, but takes none of its outputs.
ORDER_ONLY = "jobtrace.link.order_only"
MACHINE_TYPE = "host.type"
ACCELERATOR = "jobtrace.accelerator.type"
ACCELERATOR_COUNT = "jobtrace.accelerator.count"

# Training loops. A span with INPUT_WORKERS is a wait for a data loader, and 0 means that the loop's own thread loads.
INPUT_WORKERS = "jobtrace.input.workers"
INPUT_SOURCE = "jobtrace.input.source"
# The values of STAGE there: starting a pass over the data, and waiting for one batch.
INPUT_START = "start"
INPUT_BATCH = "batch"
# On one of the processes that work in step with each other.
RANK = "jobtrace.rank"

# GPUs, over one step or sample. Utilisation is that of the busiest device, from 0 to 1, within the seconds observed.
GPU_DEVICES = "jobtrace.gpu.devices"
GPU_RESERVED = "jobtrace.gpu.reserved"
GPU_UTILISATION = "jobtrace.gpu.utilization"
GPU_OBSERVED_S = "jobtrace.gpu.observed_s"
GPU_IDLE_S = "jobtrace.gpu.idle_s"
GPU_MEMORY_USED = "jobtrace.gpu.memory.used"
GPU_MEMORY_TOTAL = "jobtrace.gpu.memory.total"
# On a process that uses CUDA: the models that it is on or, failing that, may use, and the most processes on one.
GPU_IN_USE = "jobtrace.gpu.in_use"
GPU_PROCESSES = "jobtrace.gpu.processes"
# From this utilisation on, the device sets the pace.
GPU_SATURATED = 0.8
# Among the aids to debugging. With it, each call waits for the work that it gives a GPU.
BLOCKING_LAUNCHES = "CUDA_LAUNCH_BLOCKING=1"
