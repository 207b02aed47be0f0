"""A job with everything that a backend might mangle."""

SOURCE = """
    import sqlite3, subprocess, sys, time, jobtrace
    from jobtrace.record.spans import current_span

    database = sqlite3.connect(":memory:")
    database.create_function("pause", 1, time.sleep)
    database.execute("CREATE TABLE orders (id)")
    with jobtrace.span("Load Orders é", rows=10, ratio=0.5, dry=False, tags=["a", "b"], number="7", error="none"):
        current_span().event("Checkpoint", {"rows": 5})
        current_span().link("0" * 31 + "1", "0" * 15 + "2", {"why": "origin"})
        for _ in range(100):
            database.execute("INSERT INTO orders VALUES (1)")
        database.execute("SELECT pause(0.3) FROM orders LIMIT 1")
    subprocess.run([sys.executable, "-c", "import asyncio; raise ValueError"], capture_output=True)
"""
