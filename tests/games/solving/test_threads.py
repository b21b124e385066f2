"""The limit on BLAS's threads is lifted when the last solve ends."""

from threadpoolctl import threadpool_info, threadpool_limits

from selfplay.games.solving.threads import one_thread


def threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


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
