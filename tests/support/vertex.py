"""Vertex AI pipeline jobs, built from the client's own message types, and an API that serves them."""

import json
import time
from datetime import datetime, timezone

from google.cloud.aiplatform_v1 import types

LOCATION = "projects/123/locations/europe-west4"
BILLING = {"vertex-ai-pipelines-run-billing-id": "4711471147114711"}
State = types.PipelineTaskDetail.State


def as_json(message, **options):
    return json.loads(type(message).to_json(message, **{"use_integers_for_enums": False, **options}))


class Run:
    """Times are seconds from the job's creation. Tasks are added in the order in which they ran."""

    def __init__(self, job_id, origin=1_780_000_000):
        self.id, self.origin = job_id, origin
        self.tasks, self.custom_jobs, self.ends = [], [], {}
        self.spec = {"pipelineInfo": {"name": "nightly"}, "root": {"dag": {"tasks": {}}}, "components": {}}

    def at(self, seconds):
        return None if seconds is None else datetime.fromtimestamp(self.origin + seconds, timezone.utc)

    def stamps(self, created, started, ended):
        return {"create_time": self.at(created), "start_time": self.at(started), "end_time": self.at(ended)}

    def custom_job(self, created, started, ended, gpus=0, state="SUCCEEDED", labels=BILLING):
        machine = {"machine_type": "e2-standard-4"}
        if gpus:
            machine = {
                "machine_type": "n1-standard-8",
                "accelerator_type": "NVIDIA_TESLA_T4",
                "accelerator_count": gpus,
            }
        job = types.CustomJob(
            name=f"{LOCATION}/customJobs/{self.origin}{len(self.custom_jobs)}",
            state=f"JOB_STATE_{state}",
            labels=labels,
            job_spec={"worker_pool_specs": [{"machine_spec": machine, "replica_count": 1}]},
            **self.stamps(created, started, ended),
        )
        self.custom_jobs.append(job)
        return job.name

    def detail(self, name, created, started, ended, attempts=(), after=(), reads=(), state="SUCCEEDED", parent=None):
        task = types.PipelineTaskDetail(
            task_id=-(2**62) + len(self.tasks),
            parent_task_id=parent.task_id if parent else 1,
            task_name=name,
            state=State[state],
            **self.stamps(created, started, ended),
        )
        if attempts:
            task.executor_detail = {"container_detail": {"main_job": attempts[-1], "failed_main_jobs": attempts[:-1]}}
        holder = self.spec["components"].setdefault(f"comp-{parent.task_name}", {}) if parent else self.spec["root"]
        holder.setdefault("dag", {"tasks": {}})["tasks"][name] = {
            "taskInfo": {"name": name},
            "componentRef": {"name": f"comp-{name}"},
            "dependentTasks": [*after, *reads],
            "inputs": {"parameters": {other: {"taskOutputParameter": {"producerTask": other}} for other in reads}},
        }
        self.tasks.append(task)
        self.ends[name] = ended
        return task

    def task(self, name, running, provisioning=60, gpus=0, after=(), reads=()):
        """A task that succeeds: 2 s to dispatch, and 5 s to finish. Returns its CustomJob's id and start."""
        ready = max([2, *(self.ends[other] for other in (*after, *reads))])
        started = ready + 2 + provisioning
        job = self.custom_job(ready + 2, started, started + running, gpus)
        self.detail(name, ready, ready + 1, started + running + 5, [job], after, reads)
        return job.rpartition("/")[2], self.origin + started

    def job(self, state="SUCCEEDED", updated=None):
        is_over = state != "RUNNING"
        ended = max(filter(None, self.ends.values())) + 1 if is_over else None
        whole = types.PipelineTaskDetail(task_id=1, task_name=self.id, **self.stamps(1, 2, ended))
        return types.PipelineJob(
            name=f"{LOCATION}/pipelineJobs/{self.id}",
            state=f"PIPELINE_STATE_{state}",
            labels=BILLING,
            pipeline_spec=self.spec,
            update_time=self.at(updated or ended),
            job_detail={"task_details": [*self.tasks[::-1], whole]},
            **self.stamps(0, 2, ended),
        )

    def save(self, path, job=None, **options):
        messages = [job or self.job(), *self.custom_jobs]
        path.write_text("\n".join(json.dumps(as_json(message, **options), indent=1) for message in messages))
        return path


class Api:
    """Lists CustomJobs two to a page. A job that is submitted has succeeded at once."""

    def __init__(self, *runs):
        self.messages = {message.name: message for run in runs for message in (run.job(), *run.custom_jobs)}

    def answer(self, method, path, query, body):
        name = path.removeprefix("/v1/")
        if method == "POST":
            job = types.PipelineJob.from_json(body)
            job.name, job.state = f"{LOCATION}/pipelineJobs/{query['pipelineJobId']}", "PIPELINE_STATE_SUCCEEDED"
            job.create_time = datetime.fromtimestamp(time.time(), timezone.utc)
            self.messages[job.name] = job
            return as_json(job)
        if name == f"{LOCATION}/customJobs":
            key, _, value = query["filter"].removeprefix("labels.").partition("=")
            found = [job for job in self.messages.values() if "/customJobs/" in job.name]
            found = [job for job in found if job.labels.get(key) == value.strip('"')]
            first = int(query.get("pageToken", 0))
            token = str(first + 2) if first + 2 < len(found) else ""
            return as_json(types.ListCustomJobsResponse(custom_jobs=found[first : first + 2], next_page_token=token))
        return as_json(self.messages[name]) if name in self.messages else None
