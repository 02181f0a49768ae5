"""A real standalone Spark master and its workers, on loopback."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.service_process import eventually, free_port

_WORKERS = 2
ENVIRONMENT = {
    "SPARK_LOCAL_IP": "127.0.0.1",  # for the web UIs too, which a master or a worker must have
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # JVMs that start sooner
}


def require_spark():
    if not (find_spec("pyspark") and shutil.which("java")):
        hint = "needs Java 17 and pyspark: `apt install default-jre-headless`, `make test`"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(hint)


class SparkCluster:
    """Each worker has one core. All logs lie under `folder`."""

    def __init__(self, folder):
        require_spark()
        self.folder, self._port = folder, str(free_port())
        self.url = f"spark://127.0.0.1:{self._port}"
        self._processes = {}

    def __enter__(self):
        try:
            self._start("master", "master.Master", "--port", self._port)
            eventually(lambda: "ALIVE" in self.log("master"))
            for _ in range(_WORKERS):
                self.add_worker()
            eventually(lambda: self.log("master").count("Registering worker") >= _WORKERS)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in self._processes:
            self.kill(name)

    def add_worker(self):
        number = len(self._processes) - 1
        room = "--cores", "1", "--memory", "1g", "--work-dir", f"work-{number}"
        self._start(f"worker-{number}", "worker.Worker", *room, self.url)

    def kill(self, name):
        """As `kill -9`, of a worker together with its executor."""
        process = self._processes[name]
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def tasks_done(self, worker):
        logs = self.folder.glob(f"work-{worker}/*/*/stderr")
        return sum(log.read_text().count("Finished task") for log in logs)

    def _start(self, name, main, *arguments):
        home = Path(find_spec("pyspark").origin).parent
        command = [home / "bin" / "spark-class", f"org.apache.spark.deploy.{main}"]
        command += ["--host", "127.0.0.1", "--webui-port", "0", *arguments]
        places = {"SPARK_HOME": str(home), "SPARK_LOCAL_DIRS": str(self.folder / "scratch")}
        with (self.folder / f"{name}.log").open("w") as log:
            self._processes[name] = subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | ENVIRONMENT | places,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
