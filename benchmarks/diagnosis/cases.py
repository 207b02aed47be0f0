"""The programs, and how each one's causes are planted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    program: str
    # The costliest first. A program plants those that it reads from PLANTED itself.
    causes: tuple[str, ...] = ()
    # These plant the cause that they belong to from outside.
    cpu_limit: float = 0
    memory_limit: int = 0
    noisy_neighbour: bool = False
    # Virtual CPUs often share a core, and slow each other. This keeps the one that the cause leaves idle as busy as it
    # is without the cause, so that the two runs differ in nothing else.
    ballast: bool = False
    database_delay: float = 0
    socket_delay: float = 0
    # The database is this far away with or without the cause.
    database_distance: float = 0


CASES = [
    Case("cpu one_loop", ("cpu_throttled",), cpu_limit=0.25),
    Case("cpu worker_pool", ("cpu_throttled",), cpu_limit=0.4),
    Case("cpu compress", ("cpu_throttled",), cpu_limit=0.25),
    Case("cpu one_loop", ("cpu_contention",), noisy_neighbour=True),
    Case("cpu two_workers", ("cpu_contention",), ballast=True),
    Case("cpu background_indexer", ("gil_contention",)),
    Case("cpu small_reads_beside_a_busy_thread", ("gil_contention",)),
    Case("cpu retry_with_smaller_batches", ("oom_killed",), memory_limit=100),
    Case("cpu restart_dead_worker", ("oom_killed",), memory_limit=100),
    Case("processes script_per_file", ("process_startup",)),
    Case("processes fresh_worker_per_step", ("process_startup",)),
    Case("processes unused_libraries", ("slow_imports",)),
    Case("processes settings_fetched_on_import", ("slow_imports",)),
    Case("processes flush_at_exit", ("slow_exit",)),
    Case("processes large_heap_in_child", ("slow_exit",)),
    Case("processes checksum_tool", ("slow_child",)),
    Case("processes shell_script_that_waits", ("slow_child",)),
    Case("waiting producer_and_consumer", ("slow_child",)),
    Case("waiting downloads_in_threads", ("pool_queue",)),
    Case("waiting uploads_in_processes", ("pool_queue",)),
    Case("waiting consumer_behind_api_threads", ("lock_wait",)),
    Case("waiting cache_refresh_holds_lock", ("lock_wait",)),
    Case("waiting file_lock", ("lock_wait",)),
    Case("waiting rate_limited_loop", ("blocked_call",)),
    Case("waiting chatty_socket", ("blocked_call",), socket_delay=0.05),
    Case("database missing_index", ("db_slow_query",)),
    Case("database slow_procedure", ("db_slow_query",)),
    Case("database row_by_row", ("db_round_trips",), database_delay=0.01),
    Case("database orm_lookups", ("db_round_trips",), database_delay=0.01),
    Case("database connection_per_item", ("db_connection_churn",), database_distance=0.01),
    Case("database engine_without_pool", ("db_connection_churn",), database_distance=0.01),
    Case("database missing_index", ("db_slow_query", "slow_child")),
    Case("database row_by_row", ("db_round_trips", "blocked_call"), database_delay=0.01),
    Case("waiting cache_refresh_holds_lock", ("lock_wait", "blocked_call")),
    Case("processes settings_fetched_on_import", ("cpu_throttled", "slow_imports"), cpu_limit=0.1),
    Case("healthy batch_with_database"),
    Case("healthy busy_process_pool"),
    Case("healthy work_with_a_heartbeat_and_a_server"),
    Case("healthy report_with_tools"),
    Case("healthy asynchronous_stages"),
]
