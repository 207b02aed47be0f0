"""Three KFP tasks in one trace. Run it twice, then `jobtrace ls`: the second run comes from the cache.

jobtrace run -- python examples/kfp_pipeline.py
"""

from kfp import dsl, local

import jobtrace.kfp


@dsl.component(base_image="python:3.12", install_kfp_package=False)
def extract(rows: int) -> int:
    return rows * 2


@dsl.component(base_image="python:3.12", install_kfp_package=False)
def transform(rows: int) -> int:
    import time

    time.sleep(1)
    return rows + 1


@dsl.component(base_image="python:3.12", install_kfp_package=False)
def publish(rows: int) -> int:
    return rows


@jobtrace.kfp.prepare
@dsl.pipeline
def nightly(rows: int) -> int:
    return publish(rows=transform(rows=extract(rows=rows).output).output).output


if __name__ == "__main__":
    local.init(local.SubprocessRunner(use_venv=False), enable_caching=True)
    print("Published", nightly(rows=20).output)
