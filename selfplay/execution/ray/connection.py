"""This process as Ray's driver: joining a cluster, and sending this package to its workers."""

import logging
import os
import re
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import ray
from ray._private import ray_constants, worker
from ray._private.runtime_env.packaging import pin_runtime_env_uri
from ray._private.runtime_env.py_modules import upload_py_modules_if_needed
from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError

import selfplay
from selfplay.common.errors import InputError, StoppedError
from selfplay.execution.ray.node import MARK, Node, knock
from selfplay.execution.ray.printing import redirected


def is_connected() -> bool:
    return bool(ray.is_initialized())


@contextmanager
def joined_own(head: Node) -> Iterator[None]:
    """Connect to a cluster that we started, with its settings in place of the user's."""
    address = head.address()
    with ExitStack() as stack:
        stack.callback(_read_token_again)
        stack.enter_context(_environment(head.environment))
        stack.enter_context(_replaced(ray_constants, "ENABLE_RAY_CLUSTER", False))
        _read_token_again()
        stack.enter_context(joined(address, _temp_dir=head.folder))
        yield


@contextmanager
def joined(address: str, **options: Any) -> Iterator[None]:
    """Connect to a cluster, with the user's own settings and token. Leaving does not stop it."""
    with (
        _keeping_sigterm(),
        _environment({"RAY_BACKEND_LOG_LEVEL": "fatal"} | dict(os.environ)),
        # Under `uv run`, Ray would upload the whole working folder.
        _replaced(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        # No setting keeps Ray from printing the cluster's events, such as a node's death.
        _replaced(worker, "print_to_stdstream", lambda *args, **keywords: None),
    ):
        try:
            with _keeping_sigterm(), open(os.devnull, "wb") as nowhere, redirected(2, nowhere):
                _connect(address, options)
            yield
        finally:
            ray.shutdown()


def _connect(address: str, options: dict[str, Any]) -> None:
    try:
        if address != "auto":  # Ray itself would keep trying for many minutes
            knock(address)
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False, **options)
    except (AuthenticationError, OSError, OverflowError, RuntimeError) as error:
        raise InputError(_why_not_joined(address, error)) from error


def _why_not_joined(address: str, error: Exception) -> str:
    reason = str(error.__cause__ or error)
    # Before 2.61, Ray only quotes this error in the text of another.
    if isinstance(error, AuthenticationError) or AuthenticationError.__name__ in reason:
        return (
            f"The cluster at {address} requires an authentication token. Set RAY_AUTH_MODE=token, "
            "and set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH as on its head."
        )
    if found := re.findall(r"Ray: (\S+)\s+Python: (\S+)", reason):
        theirs, ours = ("Ray {} on Python {}".format(*pair) for pair in found)
        return (
            f"The cluster at {address} runs {theirs}, and this command runs {ours}. Both must "
            f"be the same: use the cluster's Python, and `pip install ray=={found[0][0]}`."
        )
    return (
        f"Cannot join a Ray cluster at {address}: {reason}. Check the address, and run this "
        "on one of the cluster's machines."
    )


def check_same_cluster(address: str) -> None:
    current = ray.get_runtime_context().gcs_address
    if address not in ("auto", current):
        raise InputError(
            f"This process is connected to the Ray at {current}, not {address}. "
            "Leave the address out to use that one, or call ray.shutdown() first."
        )


def nodes() -> list[dict[str, Any]]:
    """The cluster's nodes, living and dead."""
    address = ray.get_runtime_context().gcs_address
    try:
        knock(address)
    except ConnectionRefusedError:  # Ray would wait for the head, and then abort this process
        raise StoppedError(
            f"The head of the Ray cluster at {address} is gone. Finished matches are kept: run the "
            "command again to resume."
        ) from None
    except OSError:
        pass  # slow is not gone
    return list(ray.nodes())


def upload_package() -> dict[str, Any]:
    """A runtime environment that holds this package, unless the nodes are ours and so have it.

    It is given to each task, not to `ray.init`, which the caller may have called before us.
    """
    if MARK in ray.cluster_resources():
        return {}
    wanted = {"py_modules": [Path(selfplay.__file__).parent], "excludes": ["__pycache__"]}
    with tempfile.TemporaryDirectory() as scratch:
        uploaded = upload_py_modules_if_needed(wanted, include_gitignore=False, scratch_dir=scratch)
    # A task's modules replace those of the caller or the job, which a learner may need.
    return {
        "py_modules": ray.get_runtime_context().runtime_env.py_modules() + uploaded["py_modules"]
    }


def keep_uploaded(runtime_env: dict[str, Any]) -> None:
    """Ray drops an upload after ten minutes, and nodes may join later than that."""
    for uri in runtime_env.get("py_modules", ())[-1:]:
        pin_runtime_env_uri(uri)


def _read_token_again() -> None:
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """Ray replaces the caller's handler when it is joined, and again when it is left."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM))
        yield


@contextmanager
def _replaced(module: object, name: str, value: object) -> Iterator[None]:
    """For what Ray fixed when it was imported."""
    original = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, original)


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Have just these variables. Afterwards all is as before, whatever Ray changed meanwhile."""

    def become(wanted: Mapping[str, str]) -> None:
        for name in os.environ.keys() - wanted.keys():
            del os.environ[name]
        os.environ.update(wanted.items() - os.environ.items())

    before = dict(os.environ)
    become(variables)
    try:
        yield
    finally:
        become(before)
