"""The job's own tools don't meet the sampler."""


def test_a_profile_has_only_the_jobs_calls(every):
    source = """
        import cProfile, os, pstats, time
        def fetch():
            time.sleep(0.6)
            os.fork() or os._exit(0)
            time.sleep(0.4)
        with cProfile.Profile() as profile:
            fetch()
        calls = {name: figures for (_, _, name), figures in pstats.Stats(profile).stats.items()}
        print(calls["fetch"][3] >= 1, calls["<built-in method time.sleep>"][3] >= 1, "tick" in calls)
    """
    assert every.run(source).stdout == "True True False\n"
    assert "sleep at job.py:3" in {span.name for span in every.trace().spans}


def test_a_dump_of_threads_has_only_those_that_threading_knows(every):
    source = """
        import sys, threading, time
        def dump():
            names = {thread.ident: thread.name for thread in threading.enumerate()}
            print([(names[ident], frame.f_code.co_name) for ident, frame in sys._current_frames().items()])
        dump()
        time.sleep(0.3)
        dump()
    """
    assert every.run(source).stdout == "[('MainThread', 'dump')]\n" * 2


def test_a_hook_that_runs_in_the_samplers_thread_adds_no_thread(every):
    source = """
        import sys, threading, time
        seen = set()
        sys.addaudithook(lambda *_: seen.add(threading.current_thread()))
        while not seen - {threading.main_thread()}:
            time.sleep(0.1)
        print(threading.active_count(), [thread.name for thread in threading.enumerate()])
    """
    assert every.run(source).stdout == "1 ['MainThread']\n"


def test_the_job_takes_its_own_callback_off_the_collectors_list(jobs):
    source = """
        import gc, time
        gc.callbacks.append(slice)
        time.sleep(0.5)
        print(gc.callbacks.pop() is slice)
    """
    assert jobs.run(source).stdout == "True\n"
