# The watcher's image, which is also where images without jobtrace copy it from. In the repository's root:
#   docker build -f deploy/kubernetes/Dockerfile -t registry.example.com/jobtrace .
# To be copied from, it needs the minor version of Python that the other image has.
ARG PYTHON_VERSION=3.12
FROM python:${PYTHON_VERSION}-slim AS build
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN python -m venv /opt/jobtrace && /opt/jobtrace/bin/pip install --no-cache-dir /source

FROM python:${PYTHON_VERSION}-slim
COPY --from=build /opt/jobtrace /opt/jobtrace
ENV PATH=/opt/jobtrace/bin:$PATH
USER 65532:65532
ENTRYPOINT ["jobtrace"]
