"""The files of the bundled stack agree with each other. Nothing here needs Docker's daemon."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from jobtrace.store.links import trace_link
from tests.support import needs
from tests.support.jobs import REPOSITORY


def compose_config(*options, **variables):
    argv = [needs.program("docker-compose"), "-f", REPOSITORY / "deploy/compose/compose.yaml", *options]
    output = subprocess.run([*argv, "config", "--format=json"], env=variables, capture_output=True, check=True).stdout
    return json.loads(output)["services"]


def test_compose_accepts_the_file_with_and_without_jaeger():
    assert set(compose_config()) == {"collector", "tempo", "grafana"}
    services = compose_config("--profile=jaeger", COLLECTOR_CONFIG="both")
    assert set(services) == {"collector", "tempo", "grafana", "jaeger"}
    assert services["collector"]["command"] == ["--config=/etc/jobtrace/both.yaml"]
    for service in services.values():
        assert service["image"].rpartition(":")[2].replace(".", "").isdigit()
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        assert all(Path(mount["source"]).exists() for mount in service.get("volumes", []) if mount["type"] == "bind")
    sources = yaml.safe_load((REPOSITORY / "grafana/provisioning/datasources/jobtrace.yaml").read_text())
    for source in sources["datasources"]:
        assert source["url"] == f"http://{source['type']}:{services[source['type']]['ports'][0]['target']}"


@pytest.mark.skipif(sys.version_info < (3, 11), reason="grafana-foundation-sdk needs Python 3.11")
@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")
def test_the_committed_dashboards_are_the_generated_ones():
    committed = {path.name: path.read_text() for path in (REPOSITORY / "grafana/dashboards").iterdir()}
    assert runpy.run_path(str(REPOSITORY / "grafana/generate.py"))["files"]() == committed, "run grafana/generate.py"


def test_the_link_names_the_dashboard_and_its_variable(monkeypatch):
    dashboard = json.loads((REPOSITORY / "grafana/dashboards/run.json").read_text())
    monkeypatch.setenv("JOBTRACE_GRAFANA_URL", "https://user:s3cret@grafana.example/")
    assert trace_link("ab" * 16) == f"https://grafana.example/d/{dashboard['uid']}?var-trace_id={'ab' * 16}"
    assert "trace_id" in [variable["name"] for variable in dashboard["templating"]["list"]]
    for name in ("JOBTRACE_GRAFANA_URL", "JOBTRACE_JAEGER_URL"):
        monkeypatch.delenv(name, raising=False)
    assert trace_link("ab" * 16) is None
