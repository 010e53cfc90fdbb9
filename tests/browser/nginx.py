"""A real nginx on loopback, set up as the manual says."""

import contextlib
import re
import shutil
import socket
import subprocess

from tests.support.daemon import ROOT
from tests.support.waiting import eventually

CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    {temporary_folders}
    server {{
        listen 127.0.0.1:{port};
        {snippet}
    }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def nginx(daemon, folder):
    """Gives the address at which it serves the daemon."""
    (snippet,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/server.md").read_text(), re.DOTALL)
    assert "http://127.0.0.1:8080" in snippet
    port = free_port()
    folders = " ".join(f"{name}_temp_path {name};" for name in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    snippet = snippet.replace("http://127.0.0.1:8080", daemon.url)
    (folder / "nginx.conf").write_text(CONFIGURATION.format(port=port, snippet=snippet, temporary_folders=folders))
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
