"""The DAG files that the tests run."""

# A mapped task, a retry, an operator that never runs, a command, and the user's own query.
ORDERS = """
    import sqlite3, sys
    from datetime import timedelta
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.sdk import dag, task

    @dag
    def orders():
        @task
        def extract():
            sqlite3.connect(":memory:").execute("SELECT 'hunter2'")
            return [1, 2]

        @task
        def double(number):
            return 2 * number

        @task(retries=1, retry_delay=timedelta(seconds=2))
        def load(numbers, ti=None):
            if ti.try_number == 1:
                raise ValueError("hunter2")
            return sum(numbers)

        report = BashOperator(task_id="report", bash_command=f"{sys.executable} -c 'print(6)' --password hunter2")
        load(double.expand(number=extract())) >> EmptyOperator(task_id="join") >> report

    orders()
"""

# Airflow fails a task that resumes before its last supervisor has gone, so the pauses outlast a slow one.
WAITS = """
    from datetime import timedelta
    from pathlib import Path
    from airflow.providers.standard.sensors.python import PythonSensor
    from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
    from airflow.sdk import DAG, BaseOperator

    def is_second_time(ti, run_id):
        mark = Path(__file__).parent.parent / f"{ti.task_id}-{run_id}"
        return mark.exists() or bool(mark.touch())

    class Defers(BaseOperator):
        def execute(self, context):
            self.defer(trigger=TimeDeltaTrigger(timedelta(seconds=9)), method_name="resume")

        def resume(self, context, event):
            pass

    with DAG("waits"):
        pokes = PythonSensor(task_id="pokes", python_callable=is_second_time, poke_interval=2)
        again = PythonSensor(task_id="again", python_callable=is_second_time, poke_interval=9, mode="reschedule")
        [again, Defers(task_id="defers")] >> pokes
"""

# The sleep is on line 6. It lasts while the file `slow` exists.
TOP_LEVEL = """
    import time
    from pathlib import Path
    from airflow.sdk import chain, dag, task

    if (Path(__file__).parent.parent / "slow").exists():
        time.sleep(2)

    @dag
    def three():
        chain(*[task(lambda: None, task_id=name)() for name in ("a", "b", "c")])

    three()
"""

POOLED = """
    import time
    from airflow.sdk import dag, task

    def wait():
        time.sleep(4)

    @dag
    def pooled():
        for name in ("a", "b", "c"):
            task(wait, task_id=name, pool="warehouse")()

    @dag(max_active_tasks=1)
    def capped():
        for name in ("a", "b"):
            task(wait, task_id=name)()

    pooled(), capped()
"""

FAILING = """
    import os, signal
    from airflow.sdk import dag, task

    @dag
    def failing():
        task(lambda: os.kill(os.getpid(), signal.SIGKILL), task_id="dies")() >> task(lambda: None, task_id="never")()

    failing()
"""

# Waits that no worker sees the end of, or the start. The triggerer ends `ends` itself.
HOLDS = """
    import time
    from datetime import timedelta
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.providers.standard.sensors.time_delta import WaitSensor
    from airflow.sdk import DAG, BaseOperator, task
    from airflow.triggers.base import StartTriggerArgs

    class StartsDeferred(BaseOperator):
        start_from_trigger = True
        start_trigger_args = StartTriggerArgs(
            trigger_cls="airflow.providers.standard.triggers.temporal.TimeDeltaTrigger",
            trigger_kwargs={"delta": timedelta(seconds=3)},
            next_method="resume",
        )

        def resume(self, context, event=None):
            pass

    with DAG("holds"):
        WaitSensor(task_id="ends", time_to_wait=timedelta(seconds=9), deferrable=True)
        StartsDeferred(task_id="starts")

    with DAG("parent"):
        options = {"wait_for_completion": True, "poke_interval": 1}
        TriggerDagRunOperator(task_id="kick", trigger_dag_id="limited", trigger_run_id="child", **options)

    with DAG("limited"):
        task(lambda number: time.sleep(3), task_id="each", max_active_tis_per_dag=1).expand(number=[0, 1])

    with DAG("marked"):
        task(lambda: time.sleep(200), task_id="long")()
"""

# Two unlike tasks of which one outlasts the run in a callback, and two that map in step.
SHAPES = """
    import time
    from airflow.sdk import DAG, task, task_group

    def linger(context):
        time.sleep(4)

    with DAG("unlike"):
        task(lambda: time.sleep(2), task_id="slow", on_success_callback=linger)()
        task(lambda: None, task_id="quick")()

    @task_group
    def per(number):
        task(lambda number: None, task_id="load")(task(lambda number: time.sleep(3 * number), task_id="work")(number))

    with DAG("grouped"):
        per.expand(number=[0, 1])
"""

# It writes down what its task was given, and the traceback that Airflow saw.
WITNESS = """
    import traceback
    from pathlib import Path
    from airflow.sdk import dag, task

    def write_down(context):
        frames = [frame.name for frame in traceback.extract_tb(context["exception"].__traceback__)]
        (Path(__file__).parent.parent / "witnessed").write_text(f"{context['exception']!r} {frames}")

    @task(on_failure_callback=write_down)
    def refuse(number):
        raise ValueError(number)

    @dag
    def witness():
        refuse(task(lambda: 42, task_id="answer")())

    witness()
"""

ON_CELERY = """
    from airflow.sdk import dag, task

    @dag
    def on_celery():
        task(lambda number: number + 1, task_id="second")(task(lambda: 1, task_id="first")())

    on_celery()
"""

IN_PODS = """
    from pathlib import Path
    from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
    from airflow.sdk import dag, task

    HOME = Path(__file__).parent.parent

    @dag
    def in_pods():
        task(lambda: 1, task_id="first", executor="KubernetesExecutor")() >> KubernetesPodOperator(
            task_id="second",
            name="second",
            config_file=str(HOME / "kubeconfig"),
            in_cluster=False,
            pod_template_file=str(HOME / "operator-pod.json"),
            get_logs=False,
            startup_timeout_seconds=240,
            startup_check_interval_seconds=1,
        )

    in_pods()
"""

FILES = {
    "on_celery.py": ON_CELERY,
    "orders.py": ORDERS,
    "waits.py": WAITS,
    "three.py": TOP_LEVEL,
    "pooled.py": POOLED,
    "failing.py": FAILING,
    "holds.py": HOLDS,
    "shapes.py": SHAPES,
    "witness.py": WITNESS,
}
