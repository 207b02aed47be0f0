"""Starts a real Jaeger, Tempo or Collector on loopback, the last two from the shipped configs."""

import os
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass

import requests
import yaml

from tests.support import needs
from tests.support.jobs import REPOSITORY


def _address():
    return f"127.0.0.1:{needs.free_port()}"


@contextmanager
def _serving(argv, log, is_ready, **env):
    with open(log, "ab") as output:
        server = subprocess.Popen(list(map(str, argv)), stdout=output, stderr=output, env={**os.environ, **env})

    def answers():
        assert server.poll() is None, log.read_text()[-3000:]
        try:
            return is_ready()
        except requests.RequestException:
            return False

    try:
        needs.wait_until(answers, f"{argv[0]} to start; see {log}", timeout=120)
        yield server
    finally:
        server.kill()
        server.wait()


@dataclass
class Jaeger:
    url: str
    # What makes a job send here. This Jaeger is older than OTLP.
    environ: dict


@contextmanager
def run_jaeger(folder):
    query, zipkin, admin, collector = (_address() for _ in range(4))
    addresses = {
        "query.http-server.host-port": query,
        "collector.zipkin.host-port": zipkin,
        "admin.http.host-port": admin,
        "collector.grpc-server.host-port": collector,
        "reporter.grpc.host-port": collector,
        "collector.http-server.host-port": _address(),
        "query.grpc-server.host-port": _address(),
        "http-server.host-port": _address(),
        **{f"processor.{name}.server-host-port": _address() for name in ("jaeger-binary", "jaeger-compact")},
        "processor.zipkin-compact.server-host-port": _address(),
    }
    argv = [needs.program("jaeger-all-in-one"), *(f"--{flag}={address}" for flag, address in addresses.items())]

    def is_ready():
        return requests.get(f"http://{query}/api/v3/services", timeout=5).ok

    # Jaeger would send traces of itself to the usual port, where the machine's own may listen.
    with _serving(argv, folder / "jaeger.log", is_ready, JAEGER_DISABLED="true"):
        environ = {
            "OTEL_TRACES_EXPORTER": "zipkin",
            "OTEL_EXPORTER_ZIPKIN_ENDPOINT": f"http://{zipkin}/api/v2/spans",
            "JOBTRACE_FLUSH_TIMEOUT": "120",
        }
        yield Jaeger(f"http://{query}", environ)


@dataclass
class Tempo:
    url: str
    otlp_grpc: str

    def _get(self, path, query, hours, **more):
        now = int(time.time())
        window = {"start": now - hours * 3600, "end": now + 1}
        reply = requests.get(self.url + path, {"q": query, **window, **more}, timeout=60)
        assert reply.ok, f"{query}\n{reply.text}"
        return reply.json()

    def search(self, query, hours=24, limit=200, spss=100):
        """The matching spans of each trace."""
        traces = self._get("/api/search", query, hours, limit=limit, spss=spss).get("traces", [])
        return {
            trace["traceID"].zfill(32): [span for found in trace.get("spanSets", []) for span in found["spans"]]
            for trace in traces
        }

    def metric(self, query, hours=24):
        """One value for each combination of labels."""
        return {_labels(one): one.get("value", 0) for one in self._series("/api/metrics/query", query, hours)}

    def metric_over_time(self, query, hours=24):
        """The values that aren't zero or missing, for each combination of labels."""
        return {
            _labels(one): [sample["value"] for sample in one["samples"] if sample.get("value", "NaN") != "NaN"]
            for one in self._series("/api/metrics/query_range", query, hours)
        }

    def _series(self, path, query, hours):
        return self._get(path, query, hours).get("series", [])


def _labels(series):
    values = {label["key"]: str(*label["value"].values()) for label in series.get("labels", [])}
    return " ".join(values[key] for key in sorted(values) if key != "__name__")


@contextmanager
def run_tempo(folder, **settings):
    """Only addresses, paths and `settings` differ from the shipped config."""
    program = needs.program("tempo", optional=True)
    shipped = (REPOSITORY / "deploy/compose/tempo.yaml").read_text()
    http_port, otlp = needs.free_port(), _address()
    config = yaml.safe_load(shipped.replace("/var/tempo", str(folder)).replace("0.0.0.0:4317", otlp))
    config["server"].update(
        http_listen_address="127.0.0.1",
        http_listen_port=http_port,
        grpc_listen_address="127.0.0.1",
        grpc_listen_port=needs.free_port(),
    )
    config["memberlist"] = {"bind_addr": ["127.0.0.1"], "advertise_addr": "127.0.0.1", "bind_port": needs.free_port()}
    config["backend_scheduler"] = {"local_work_path": str(folder / "scheduler")}
    config["live_store"]["shutdown_marker_dir"] = str(folder / "marker")
    config["live_store"]["wal"]["path"] = str(folder / "live")
    (folder / "tempo.yaml").write_text(yaml.safe_dump(config | settings))
    url = f"http://127.0.0.1:{http_port}"
    argv = [program, "-target=all", f"-config.file={folder / 'tempo.yaml'}"]
    with _serving(argv, folder / "tempo.log", lambda: requests.get(f"{url}/ready", timeout=5).ok):
        yield Tempo(url, otlp)


@dataclass
class Collector:
    http: str
    grpc: str

    def environ(self, protocol="http/protobuf"):
        return {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{self.grpc if protocol == 'grpc' else self.http}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
            "JOBTRACE_FLUSH_TIMEOUT": "120",
        }


@contextmanager
def run_collector(folder, *configs, program="otelcol", **variables):
    """`configs` are names of files in collector/."""
    collector = Collector(_address(), _address())
    argv = [
        needs.program(program, optional=True),
        *(f"--config={REPOSITORY}/collector/{name}.yaml" for name in configs),
    ]
    # Its own metrics would take port 8888.
    (folder / "quiet.yaml").write_text("service: {telemetry: {metrics: {level: none}}}")
    argv.append(f"--config={folder / 'quiet.yaml'}")

    def is_ready():
        return requests.post(f"http://{collector.http}/v1/traces", json={}, timeout=5).ok

    listen = {"OTLP_HTTP_LISTEN": collector.http, "OTLP_GRPC_LISTEN": collector.grpc}
    with _serving(argv, folder / "collector.log", is_ready, **listen, **variables):
        yield collector
