"""What a command does about Ray before anything else."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from selfplay.execution import slurm
from selfplay.execution.executor import check_place, private_cpus, ray_job_address, started_head
from selfplay.execution.jobs import Needs
from selfplay.execution.ray.node import Node, NodeSettings
from selfplay.store.database import FILE_NAME


@contextmanager
def launched(
    workers: int | None, address: str | None, out: Path, needs: Needs | None = None
) -> Iterator[None]:
    """Wrap a whole command, so that Ray starts while the command imports and solves.

    Under `srun`, only the first task goes on to the command. Each other task lends its CPUs to
    that one, and then exits as it does.
    """
    check_place(workers, address)
    unplaced = workers is None and address is None
    in_ray_job = ray_job_address() is not None
    if in_ray_job and "working_dir_files" in out.absolute().parts:
        print(
            f"{out.absolute()} is in this Ray job's working folder, which Ray deletes some time "
            "after the job. To keep the results, give --out a folder on persistent storage.",
            file=sys.stderr,
        )
    with ExitStack() as stack:
        head = None
        if address is not None or workers == 0 or (unplaced and in_ray_job):
            pass
        elif unplaced and (step := slurm.Step.current(out)):
            if step.task > 0:
                raise SystemExit(slurm.serve(step))
            head = stack.enter_context(slurm.leading(step))
        elif not (out / FILE_NAME).exists():  # otherwise there may be nothing left to play
            # How many workers the command needs is not known yet, so the others start on demand.
            settings = NodeSettings(cpus=private_cpus(workers, needs), early_workers=1)
            head = stack.enter_context(Node(settings))
        stack.callback(started_head.reset, started_head.set(head))
        yield
