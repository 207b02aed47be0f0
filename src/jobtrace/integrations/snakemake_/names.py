from jobtrace.core.names import *  # noqa: F403

SNAKEMAKE = "snakemake"
SCHEDULING_SPAN = "schedule jobs"
DAG_SPAN = "build DAG"
RULE = "jobtrace.snakemake.rule"
JOB_ID = "jobtrace.snakemake.job_id"
THREADS = "jobtrace.snakemake.threads"
IS_REMOTE = "jobtrace.snakemake.remote"
# On the span that made Python from a Snakefile or a script: both files, and pairs of a made line and its source's.
SOURCE_FILE = "jobtrace.snakemake.file"
MADE_FILE = "jobtrace.snakemake.made_file"
LINES = "jobtrace.snakemake.lines"
# On a sample whose lines have been put back to the source's own.
IS_RESTORED = "jobtrace.snakemake.lines_restored"
# The STAGE of a wait for the next time that Snakemake asks a cluster about its jobs.
NOTICE = "notice"
