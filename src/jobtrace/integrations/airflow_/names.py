"""The shared names, and this system's own."""

from jobtrace.core.names import *  # noqa: F403

AIRFLOW = "airflow"

# Airflow's own spans have these too.
DAG_ID = "airflow.dag_id"
TASK_ID = "airflow.task_id"
MAP_INDEX = "airflow.task_instance.map_index"
TRY_NUMBER = "airflow.task_instance.try_number"
TASK_STATE = "airflow.task_instance.state"

AIRFLOW_VERSION = "jobtrace.airflow.version"
AIRFLOW_EXECUTOR = "jobtrace.airflow.executor"
AIRFLOW_OPERATOR = "jobtrace.airflow.operator"
AIRFLOW_POOL = "jobtrace.airflow.pool"
AIRFLOW_QUEUE = "jobtrace.airflow.queue"
MAX_ACTIVE_TASKS = "jobtrace.airflow.max_active_tasks"
# On a try: the task's max_active_tis_per_dag or max_active_tis_per_dagrun, whichever is lower, and that one's name.
TASK_LIMIT = "jobtrace.airflow.task_limit"
TASK_LIMIT_SETTING = "jobtrace.airflow.task_limit_setting"
# On a try: what its task waits for before it is scheduled, besides its upstream.
HELD_FOR = "jobtrace.airflow.held_for"
# On the span in which a task triggers another DAG: DAG_ID/RUN_ID.
TRIGGERED_RUN = "jobtrace.airflow.triggered_run"
POKE_INTERVAL_S = "jobtrace.airflow.poke_interval_s"
# On a try: how many seconds after its start the metadata database has it as scheduled, queued and running.
SCHEDULED_AFTER_S = "jobtrace.airflow.scheduled_after_s"
QUEUED_AFTER_S = "jobtrace.airflow.queued_after_s"
RUNNING_AFTER_S = "jobtrace.airflow.running_after_s"
# On a supervisor: the span id of its try, which needn't be its parent.
TRY_SPAN = "jobtrace.airflow.try_span"
# On the span in which a DAG file's top level runs.
DAG_FILE = "jobtrace.airflow.dag_file"
# The size of the pool or limit that a task waited for.
AIRFLOW_SLOTS = "jobtrace.airflow.slots"

AIRFLOW_WAIT = "jobtrace.airflow.wait"
FOR_RUN = "run"
FOR_SCHEDULER = "scheduler"
FOR_POOL = "pool"
FOR_PARALLELISM = "parallelism"
FOR_WORKER = "worker"
FOR_API = "api"
START_SERVER = "start the in-process API server"
FOR_RETRY = "retry"
FOR_SENSOR = "sensor"
FOR_TRIGGER = "trigger"
FOR_INPUT = "input"
FOR_PAST = "past"
FOR_OTHER_DAG = "other_dag"
FOR_HEARTBEAT = "heartbeat"

TASK_PROCESS = "task process"
TASK_CONTAINER = "task container"
RENDER_TEMPLATES = "render templates"
PUSH_XCOM = "push XCom"
AFTER_THE_RUN = "after the run"
