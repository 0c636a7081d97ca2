"""An S3 server and a Ray cluster, in a network of loopback alone."""

import contextlib
import os
import tempfile
from pathlib import Path

from conftest import VENV, files_below, with_package
from private_network import private_network

PYTHON = VENV / "bin/python"
HERE = Path(__file__).parent
S3_PORT, RAY_PORT = 5000, 6379
RAY = f"--ray_address=127.0.0.1:{RAY_PORT}"
SETTINGS = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ENDPOINT_URL": f"http://127.0.0.1:{S3_PORT}",
    "AWS_EC2_METADATA_DISABLED": "true",
    "RAY_USAGE_STATS_ENABLED": "0",
}


class Cloud:
    def __init__(self, start, folder):
        self._start, self._folder = start, folder
        proxies = {name: "" for name in os.environ if name.lower().endswith("_proxy")}
        places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "RAY_TMPDIR"), str(folder))
        self._environment = with_package(**SETTINGS, **proxies, **places)
        self._log = folder / "requests.txt"
        self.server = self.python(HERE / "s3_server.py", S3_PORT, self._log)
        self.cluster = self.python(HERE / "ray_cluster.py", RAY_PORT)
        self.server.wait_for("serving")
        self.cluster.wait_for("ready")

    def python(self, *arguments, **options):
        return self._start(PYTHON, *arguments, env=self._environment, **options)

    def batch(self, *arguments, **options):
        return self.python("-m", "xprof_tools.batch", *arguments, **options)

    def s3(self, *calls):
        """Each is a call of s3fs, such as "rm('bucket/key')"."""
        lines = ["import s3fs; s3 = s3fs.S3FileSystem()", *(f"s3.{call}" for call in calls)]
        self.python("-c", "\n".join(lines)).finish()

    def files(self, prefix):
        with tempfile.TemporaryDirectory() as folder:
            self.s3(f"get('{prefix}/', '{folder}/', recursive=True)")
            return files_below(folder)

    def take_requests(self):
        """(method, path, query) since the last call."""
        lines = self._log.read_text().splitlines()
        self._log.write_text("")
        return [(line.split(" ")[0], *line.split(" ", 1)[1].rsplit(" ", 1)) for line in lines]

    @contextlib.contextmanager
    def denying(self, request):
        denied = Path(f"{self._log}.denied")
        denied.write_text(request)
        try:
            yield
        finally:
            denied.unlink()

    def workers(self, title):
        """The ids of the cluster's processes that have this in their title."""
        found, parents = [], [self.cluster.popen.pid]
        while parents:
            for children in Path(f"/proc/{parents.pop()}/task").glob("*/children"):
                with contextlib.suppress(OSError):
                    for child in map(int, children.read_text().split()):
                        parents.append(child)
                        if title in Path(f"/proc/{child}/cmdline").read_text():
                            found.append(child)
        return found


@contextlib.contextmanager
def local_cloud():
    # Ray's sockets need a short path.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        private_network() as start,
    ):
        cloud = Cloud(start, Path(folder))
        try:
            yield cloud
        finally:
            cloud.cluster.popen.stdin.close()
            cloud.cluster.finish()
