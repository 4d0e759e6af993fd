"""Shards on real worker processes, some of which die."""

import multiprocessing
import os
import shutil
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster

import driftwell

OPTIONS = {"shards": 4, "ess": 12_000, "seed": 5}


@pytest.fixture(scope="module")
def problem(examples):
    return examples / "interval/problem.toml"


@pytest.fixture(scope="module")
def unbroken(problem):
    return driftwell.run(problem, **OPTIONS)


def assert_same(posterior, unbroken):
    np.testing.assert_array_equal(posterior.draws(), unbroken.draws())
    np.testing.assert_array_equal(posterior.field("q95"), unbroken.field("q95"))
    assert posterior.summary()["checks"] == unbroken.summary()["checks"]


def kill_once_sampling(pid, folder):
    """Starts a thread that kills a process once a journal in its own temporary folder holds draws."""

    def watch():
        while not any(os.path.getsize(journal) > 100_000 for journal in folder.glob("driftwell-*/*.journal")):
            time.sleep(0.002)
        os.kill(pid, signal.SIGKILL)

    killer = threading.Thread(target=watch, daemon=True)
    killer.start()
    return killer


def test_shards_share_the_goal_and_are_those_of_the_command(unbroken, problem, command, tmp_path):
    summary = unbroken.summary()
    assert summary["trustworthy"]
    assert summary["chains"] == 64
    assert OPTIONS["ess"] <= summary["ess"] < 3 * OPTIONS["ess"]
    command("run", problem, "--shard=2", "--set=sampler.seed=5", f"--set=sampler.draws={summary['draws']}")
    np.testing.assert_array_equal(driftwell.load(tmp_path / "posterior.h5").draws(), unbroken.draws()[32:48])


def test_dask_loses_a_worker_and_gives_the_same(problem, unbroken, tmp_path):
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as cluster,
        Client(cluster) as client,
    ):
        victim, pid = next(iter(client.run(os.getpid).items()))
        client.run(exec, f"import tempfile; tempfile.tempdir = {str(tmp_path)!r}", {}, workers=[victim])
        killer = kill_once_sampling(pid, tmp_path)
        posterior = driftwell.run(problem, executor=client.get_executor(), **OPTIONS)
        assert not killer.is_alive()
        assert pid not in client.run(os.getpid).values()
    assert_same(posterior, unbroken)


def test_a_broken_pool_gives_the_same(problem, unbroken, tmp_path):
    setup = (f"import tempfile; tempfile.tempdir = {str(tmp_path)!r}", {})
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), exec, setup) as pool:
        killer = kill_once_sampling(pool.submit(os.getpid).result(), tmp_path)
        assert_same(driftwell.run(problem, executor=pool, **OPTIONS), unbroken)
        assert not killer.is_alive()


def test_workers_need_no_shared_disk(examples, tmp_path, monkeypatch):
    """The problem's paths are relative to a folder that the workers are not in."""
    for folder in ["examples/inclusion", "data/inclusion", "meshes"]:
        shutil.copytree(examples.parent / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), os.chdir, ("/",)) as pool:
        posterior = driftwell.run("examples/inclusion/problem.toml", executor=pool, shards=2)
    assert posterior.trustworthy
    assert posterior.summary()["chains"] == 32
