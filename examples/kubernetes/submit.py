"""Creates many short Jobs and waits for them. There is nothing of jobtrace in it.

jobtrace run -- python examples/kubernetes/submit.py --jobs 200 --image python:3.12-slim
"""

import argparse
import uuid

from kubernetes import client, config, watch


def has_ended(job):
    return any(condition.type in ("Complete", "Failed") for condition in job.status.conditions or ())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, default=20)
    parser.add_argument("--image", default="python:3.12-slim")
    parser.add_argument("--namespace", default="default")
    options = parser.parse_args()

    config.load_config()
    batch, name = client.BatchV1Api(), f"example-{uuid.uuid4().hex[:6]}"
    container = {"name": "main", "image": options.image, "command": ["python", "-c", "pass"]}
    spec = {"ttlSecondsAfterFinished": 600, "template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    waiting = {f"{name}-{number}" for number in range(options.jobs)}
    for each in sorted(waiting):
        batch.create_namespaced_job(
            options.namespace, {"metadata": {"name": each, "labels": {"batch": name}}, "spec": spec}
        )
    for event in watch.Watch().stream(batch.list_namespaced_job, options.namespace, label_selector=f"batch={name}"):
        if has_ended(event["object"]):
            waiting.discard(event["object"].metadata.name)
        if not waiting:
            break
    print(f"{options.jobs} Jobs have ended")


if __name__ == "__main__":
    main()
