PREFECT = "prefect"
STATE = "jobtrace.prefect.state"
RUN_ID = "jobtrace.prefect.run_id"
# On a wait for a concurrency limit: the task's tags.
TAGS = "jobtrace.prefect.tags"
TEMPORARY_SERVER = "start temporary server"
