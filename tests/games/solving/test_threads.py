"""The limit on BLAS's threads is lifted when the last solve ends."""

from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info, threadpool_limits

from selfplay.games.solving.threads import one_thread


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_solves_that_overlap_restore_the_callers_threads():
    with one_thread():  # loads SciPy's library
        pass
    first, second = one_thread(), one_thread()
    with threadpool_limits(2, "blas"):
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}


def test_the_last_solve_may_end_in_another_thread_than_the_first():
    with one_thread():
        pass
    original = threadpool_limits(2, "blas")
    with one_thread():  # lets other threads set limits again
        pass
    first, second = one_thread(), one_thread()
    with ThreadPoolExecutor(1) as here, ThreadPoolExecutor(1) as there:
        here.submit(first.__enter__).result(), there.submit(second.__enter__).result()
        here.submit(first.__exit__, None, None, None).result()
        during = threads()
        there.submit(second.__exit__, None, None, None).result()
        after = threads()
    original.restore_original_limits()
    assert (during, after) == ({1}, {2})
