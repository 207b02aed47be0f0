def test_a_pod_runs_this_python_and_reaches_the_api_a_database_and_a_shared_folder(cluster, postgres, jobs):
    namespace = cluster.namespace(pods_are_admins=True)
    cluster.let_in(postgres.port)
    program = f"""
        import psycopg2
        from kubernetes import client, config

        config.load_incluster_config()
        client.CoreV1Api().read_namespaced_pod("probe", "{namespace}")
        psycopg2.connect("{postgres.url}").cursor().execute("SELECT 1")
    """
    env = {"JOBTRACE": 1, "JOBTRACE_DIR": jobs.journals.path}
    spec = cluster.pod_spec("python", jobs.write("job.py", program), share=jobs.folder, env=env)
    pods = f"/api/v1/namespaces/{namespace}/pods"
    cluster.call("POST", pods, {"metadata": {"name": "probe"}, "spec": spec})

    def phase():
        return cluster.call("GET", f"{pods}/probe")["status"]["phase"]

    cluster.wait_until(lambda: phase() in ("Succeeded", "Failed"), "the pod")
    assert phase() == "Succeeded", cluster.logs(namespace)
    assert jobs.trace().root.text("k8s.namespace.name") == namespace
