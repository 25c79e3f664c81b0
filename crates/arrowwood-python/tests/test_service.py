"""No call waits behind another, and an interrupted one stops."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import arrowwood as aw

BATCH = pa.record_batch({"x": [0, 1] * 5000, "z": [0, 0, 1, 1] * 2500, "y": ["a", "b"] * 5000})
PATIENCE = 60


def test_a_call_ends_while_more_jobs_than_cores_are_under_way():
    model, jobs = aw.train(BATCH, "y", algorithm="cart"), (os.cpu_count() or 1) + 1
    started, release = threading.Barrier(jobs + 1), threading.Event()

    def batches():
        started.wait(PATIENCE)
        release.wait(PATIENCE)
        yield BATCH

    with ThreadPoolExecutor(jobs) as threads:
        streams = [pa.RecordBatchReader.from_batches(BATCH.schema, batches()) for _ in range(jobs)]
        training = [threads.submit(aw.train, stream, "y", algorithm="cart") for stream in streams]
        started.wait(PATIENCE)
        assert model.predict(BATCH[:1]).tolist() == ["a"]
        assert not any(job.done() for job in training)
        release.set()
    assert all(job.result() == model for job in training)


JOBS = {
    "train": lambda model, data: aw.train(data, "y"),
    "pairs": lambda model, data: aw.rank(data, "y", pairs=True),
    "counts": lambda model, data: aw.counts(data, "y"),
    "entropy": lambda model, data: aw.entropy(data, "y"),
    "predict": lambda model, data: model.predict(data),
    "evaluate": lambda model, data: model.evaluate(data),
    "prune": lambda model, data: model.prune(validation=data),
    "rules": lambda model, data: model.rules(data=data),
    "export": lambda model, data: model.export("html", data=data),
}


@pytest.mark.parametrize("job", JOBS)
def test_an_interrupted_job_lets_go_of_its_stream(job):
    model, dropped, heard = aw.train(BATCH, "y", algorithm="cart"), threading.Event(), threading.Event()
    batches, sent = 100_000, []

    def interrupted():
        try:
            os.kill(os.getpid(), signal.SIGINT)
            heard.wait(PATIENCE)
            for batch in range(batches):
                sent.append(batch)
                yield BATCH
        finally:
            dropped.set()

    with pytest.raises(KeyboardInterrupt):
        JOBS[job](model, Stream(interrupted))
    heard.set()
    assert dropped.wait(PATIENCE)
    assert len(sent) < batches


class Stream:
    """Batches that nothing but the engine holds."""

    def __init__(self, batches):
        self.batches = batches

    def __arrow_c_stream__(self, requested_schema=None):
        return pa.RecordBatchReader.from_batches(BATCH.schema, self.batches()).__arrow_c_stream__()
