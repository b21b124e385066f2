"""Some cluster file systems have no file locks, or only locks that other machines do not see."""

import errno
import sys
import tempfile
from pathlib import Path

from selfplay.common.errors import InputError

_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
# Mount options of Lustre, NFS and SMB.
_LOCAL = {"localflock", "nolock", "local_lock=all", "local_lock=flock", "local_lock=posix", "nobrl"}


def require_locks(folder: Path) -> None:
    """Refuse a folder whose files cannot be locked. Any other fault is left to the caller."""
    if sys.platform == "win32":
        return
    import fcntl

    if local := _LOCAL.intersection(_mount_options(folder)):
        raise InputError(
            f"The file system of {folder} is mounted with `{min(local)}`, so other machines do not "
            "see its file locks, and two of them could damage the results. Choose a folder "
            "elsewhere, or ask for shared locks: `flock` on Lustre, `local_lock=none` on NFS."
        )
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            for lock in (fcntl.flock, fcntl.lockf):  # the folder's own lock, and SQLite's
                lock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lock(probe, fcntl.LOCK_UN)
    except OSError as error:
        if error.errno in _UNSUPPORTED:
            raise InputError(
                f"The file system of {folder} has no file locks ({error.strerror}), and results "
                "cannot be kept safely without them. Choose a folder elsewhere, or ask for this "
                "one to be mounted with locks: on Lustre, that is the option `flock`."
            ) from None


def _mount_options(folder: Path) -> list[str]:
    import psutil

    options = {
        Path(partition.mountpoint): partition.opts for partition in psutil.disk_partitions(all=True)
    }
    mounts = (place for place in (folder.resolve(), *folder.resolve().parents) if place in options)
    return next((options[mount].split(",") for mount in mounts), [])
