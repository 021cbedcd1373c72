"""Running tasks: here, or in worker processes, of which any may die without taking the run with it."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence

from tfleaklint.engine.disk import Disk
from tfleaklint.engine.entries import check_entry
from tfleaklint.engine.results import Result
from tfleaklint.engine.tasks import Task, unreadable
from tfleaklint.engine.workspace import Workspace

STACK_BYTES = 512 * 1024 * 1024
RECURSION_LIMIT = 200_000
BATCH = 8
_deep_stack = threading.Lock()
_workspace: Workspace | None = None


def run_here(workspace: Workspace, tasks: Sequence[Task], done: Callable[[Task, Result], None]) -> None:
    """Work on a thread whose stack has room for long call chains and deep expressions."""
    failure: list[BaseException] = []
    stop = threading.Event()

    def work() -> None:
        try:
            for task in tasks:
                if not stop.is_set():
                    done(task, check_entry(workspace, task))
                    # A program's values are all garbage now, and looking at only the young ones is cheap.
                    gc.collect(0)
        except BaseException as error:
            failure.append(error)

    with _deep_stack:
        limit, collecting = sys.getrecursionlimit(), gc.isenabled()
        stack = threading.stack_size(STACK_BYTES)
        sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
        gc.disable()
        try:
            thread = threading.Thread(target=work, daemon=True)
            thread.start()
            threading.stack_size(stack)
            thread.join()
            sys.setrecursionlimit(limit)
        finally:
            stop.set()
            if collecting:
                gc.enable()
    if failure:
        raise failure[0]


def _start_worker(contents: Mapping[str, bytes | str]) -> None:
    global _workspace
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()
    disk = Disk()
    disk.refresh(contents)
    _workspace = Workspace(disk)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_batch(tasks: list[Task]) -> list[Result]:
    assert _workspace is not None
    results: list[Result] = []
    run_here(_workspace, tasks, lambda task, result: results.append(result))
    return results


def run_in_workers(
    tasks: Sequence[Task], contents: Mapping[str, bytes | str], jobs: int
) -> Iterator[tuple[Task, Result]]:
    lost: list[Task] = []
    yield from _run_pool(
        [list(tasks[start : start + BATCH]) for start in range(0, len(tasks), BATCH)], contents, jobs, lost
    )
    while lost:
        # One worker takes them in order, so the first that is lost again is the one that kills it.
        again, lost = lost, []
        yield from _run_pool([[task] for task in again], contents, 1, lost)
        if lost:
            task = lost.pop(0)
            yield task, unreadable(task.path, "cannot be checked: the process that was checking it died")


def _run_pool(
    batches: list[list[Task]], contents: Mapping[str, bytes | str], jobs: int, lost: list[Task]
) -> Iterator[tuple[Task, Result]]:
    import multiprocessing
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    # Forking saves each worker its imports, but is sound only where no other thread may hold a lock.
    forks = sys.platform == "linux" and threading.active_count() == 1
    context = multiprocessing.get_context("fork" if forks else "spawn")
    pool = ProcessPoolExecutor(jobs, context, _start_worker, (dict(contents),))
    try:
        futures: list[Future[list[Result]] | None] = []
        for batch in batches:
            try:
                futures.append(pool.submit(_run_batch, batch))
            except BrokenExecutor:
                futures.append(None)
        for batch, future in zip(batches, futures, strict=True):
            if future is None or isinstance(future.exception(), BrokenExecutor):
                lost += batch
            else:
                yield from zip(batch, future.result(), strict=True)
    finally:
        pool.shutdown(cancel_futures=True)
