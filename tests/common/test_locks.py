"""A store needs locks that every machine sees."""

from types import SimpleNamespace

import psutil
import pytest

import selfplay as sp


def mounted(monkeypatch, options):
    mounts = [
        SimpleNamespace(mountpoint=str(place), opts=flags) for place, flags in options.items()
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)


@pytest.mark.parametrize("option", ["localflock", "local_lock=flock", "local_lock=posix"])
def test_a_mount_with_local_locks_is_refused_but_not_one_inside_it(tmp_path, monkeypatch, option):
    shared = tmp_path / "shared"
    mounted(monkeypatch, {"/": "rw", tmp_path: f"rw,{option}", shared: "rw,flock,local_lock=none"})
    keys = {"rounds": 10, "seeds": 1, "workers": 0, "report": False}
    with pytest.raises(sp.InputError, match=f"mounted with `{option}`"):
        sp.run("oneill", out=tmp_path / "shared-not", **keys)
    assert sp.run("oneill", out=shared / "results", **keys).played == 1
