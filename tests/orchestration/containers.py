"""Runs docker-compose.yml with no Docker engine.

Each service gets its own command, environment, volumes, networks and health check, as a user other
than root, in Linux namespaces that have no route out. The programs are this machine's, in place of
the images'.
"""

import json
import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from support import ROOT, program, require_namespaces, wait_until

_NOT_ROOT = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
_POSTGRES_ENTRYPOINT = """
initdb --username "$POSTGRES_USER" --pwfile <(echo "$POSTGRES_PASSWORD") --no-sync
echo "host all all all scram-sha-256" >> "$PGDATA/pg_hba.conf"
echo "listen_addresses = '*'" >> "$PGDATA/postgresql.conf"
echo "unix_socket_directories = ''" >> "$PGDATA/postgresql.conf"
echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
exec "$@"
"""


def compose_config(variables):
    """As Compose itself reads the file, with none of the user's own variables."""
    arguments = ["--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(
        [program("docker-compose"), *arguments],
        cwd=ROOT,
        env=variables,
        capture_output=True,
        text=True,
        check=False,
    )


def new_passwords():
    printed = subprocess.check_output(["sh", ROOT / "infra/passwords.sh"], text=True)
    return dict(line.split("=") for line in printed.splitlines())


def image_environment(services, name):
    image = services[name]["image"]
    if image.startswith("postgres"):
        return {"PGDATA": "/var/lib/postgresql/data"}
    (service,) = (one for one in services.values() if one["image"] == image and "build" in one)
    stages = (ROOT / service["build"]["dockerfile"]).read_text().replace("\\\n", "").split("FROM ")
    (stage,) = (text for text in stages if f" AS {service['build']['target']}\n" in text)
    pairs = " ".join(re.findall(r"^ENV (.*)", stage, re.MULTILINE)).split()
    return dict(pair.split("=") for pair in pairs)


class Container:
    def __init__(self, stack, service, name, number):
        self.stack, self.spec, self.name = stack, stack.services[service], name
        self.folder, self.service = stack.folder / name, service
        self.addresses = {
            network: f"10.{stack.networks.index(network)}.0.{number}"
            for network in self.spec["networks"]
        }
        self.environment = image_environment(stack.services, service) | self.spec["environment"]
        self.environment |= {"PATH": stack.path, "HOSTNAME": name, "TMPDIR": "/srv/tmp"}
        if source := os.environ.get("PYTHONPATH"):  # so that the code under test is what runs
            self.environment["PYTHONPATH"] = source
        self.process = None
        wiring = [f"ip netns add {name}", f"{self._in_network} ip link set lo up"]
        for network, address in self.addresses.items():
            outer = f"{network[:8]}{number}"
            wiring += [
                f"ip link add name {outer} type veth peer name to-{network} netns {name}",
                f"ip link set {outer} master br-{network} up",
                f"{self._in_network} ip address add {address}/24 dev to-{network}",
                f"{self._in_network} ip link set to-{network} up",
            ]
        stack.as_host(wiring)

    @property
    def _in_network(self):
        return f"nsenter --net=/run/netns/{self.name}"

    def start(self):
        for part in ("home", "tmp"):
            (self.folder / part).mkdir(parents=True, exist_ok=True)
        (self.folder / "home/ray_bootstrap_config.yaml").write_text("{}")
        (self.folder / "passwd").write_text("user:x:1000:1000::/srv/home:/bin/sh\n")
        (self.folder / "hosts").write_text(self._hosts())
        mounts = {f"/srv/{part}": self.folder / part for part in ("home", "tmp")}
        for volume in self.spec.get("volumes", []):
            mounts[volume["target"]] = source = self.stack.folder / "volumes" / volume["source"]
            if volume["type"] == "volume":
                source.mkdir(parents=True, exist_ok=True)
        script = [f"mount -t tmpfs none {parent}" for parent in {Path(t).parent for t in mounts}]
        script += [f"{'mkdir' if s.is_dir() else 'touch'} {t}" for t, s in mounts.items()]
        mounts |= {f"/etc/{name}": self.folder / name for name in ("passwd", "hosts")}
        script += [f"mount --bind {shlex.quote(str(s))} {t}" for t, s in mounts.items()]
        # The shell stays, to be the init process.
        script += [f"hostname {self.name}", "cd /srv/home", '"$@"', "exit"]
        entrypoint = ["bash", "-ec", _POSTGRES_ENTRYPOINT, "--"] * ("PGDATA" in self.environment)
        apart = "unshare --mount --uts --pid --fork --kill-child --mount-proc bash -ec"
        command = [*self.stack.enter, *f"{self._in_network} {apart}".split(), "\n".join(script)]
        with (self.folder / "log").open("ab") as log:
            self.process = psutil.Popen(
                [*command, "--", *_NOT_ROOT, *entrypoint, *self.spec["command"]],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def _hosts(self):
        lines = ["127.0.0.1 localhost", f"{next(iter(self.addresses.values()))} {self.name}"]
        for other in self.stack.containers.values():
            shared = sorted(self.addresses.keys() & other.addresses.keys())
            lines += [f"{other.addresses[network]} {other.name}" for network in shared[:1]]
        return "\n".join([*lines, ""])

    def processes(self, beginning=""):
        found = []
        for process in self.process.children(recursive=True) if self.process.poll() is None else ():
            with suppress(psutil.Error):
                if " ".join(process.cmdline()).startswith(beginning):
                    found.append(process)
        return found

    def run(self, *command):
        """As `docker compose exec`."""
        inside = f"--target {self.processes('bash -ec')[0].pid} -U -n -m -p -u"
        return subprocess.run(
            ["nsenter", *inside.split(), "--preserve-credentials", "--wd", *_NOT_ROOT, *command],
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    def ready(self):
        """Healthy or, if it has no health check, finished."""
        code = self.process.poll()
        if "healthcheck" not in self.spec and code in (None, 0):
            return code == 0
        assert code is None, f"{self.name} ended:\n{(self.folder / 'log').read_text()[-3000:]}"
        check = [word.replace("$$", "$") for word in self.spec["healthcheck"]["test"][1:]]
        return bool(self.processes("bash -ec")) and self.run(*check).returncode == 0

    def kill(self):
        """With no warning, as a power cut would."""
        self.processes("bash -ec")[0].kill()
        self.process.wait()


class Stack:
    def __init__(self, folder, variables):
        require_namespaces()
        found = [program(name) for name in ("initdb", "minio", "mc", "ip", "curl")]
        folders = [str(Path(one).parent) for one in (sys.executable, *found)]
        self.path = os.pathsep.join([*folders, os.environ["PATH"]])
        config = compose_config(variables)
        assert config.returncode == 0, config.stderr
        config = json.loads(config.stdout)
        self.folder, self.services, self.networks = (
            folder,
            config["services"],
            [*config["networks"]],
        )
        self.containers, self.ports, self._relays = {}, {}, []
        # When this pipe closes, however the tests end, the kernel ends every container.
        apart = "unshare --user --map-root-user --net --mount --pid --fork --kill-child cat"
        self._host = psutil.Popen(apart.split(), stdin=subprocess.PIPE)
        wait_until(self._host.children)
        inside = f"--target {self._host.children()[0].pid} -U -n -m -p --preserve-credentials"
        self.enter = ["nsenter", *inside.split()]
        bridges = ["mount -t tmpfs none /run"]
        for number, network in enumerate(self.networks):
            bridges += [
                f"ip link add name br-{network} up type bridge",
                f"ip address add 10.{number}.0.254/24 dev br-{network}",
            ]
        self.as_host(bridges)

    def as_host(self, commands):
        command = [*self.enter, "sh", "-ec", "\n".join(commands)]
        subprocess.run(command, env={"PATH": self.path}, check=True)

    def __getitem__(self, name):
        return self.containers[name]

    def add(self, service, name):
        self.containers[name] = Container(self, service, name, len(self.containers) + 1)
        return self[name]

    def up(self):
        """Starts each service once those that it depends on are ready."""
        for name, service in self.services.items():
            address = self.add(name, name).addresses.get("default")
            for port in service.get("ports", []):
                self.ports[name] = self._publish(address, port["target"])
        ready = set()

        def all_ready():
            for name in self.services.keys() - ready:
                if self[name].process is None:
                    if ready >= self.services[name].get("depends_on", {}).keys():
                        self[name].start()
                elif self[name].ready():
                    ready.add(name)
            return len(ready) == len(self.services)

        wait_until(all_ready, seconds=600, pause=1)

    def _publish(self, address, port):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            relay = [sys.executable, Path(__file__).with_name("relay.py")]
            command = [*self.enter, *relay, str(listener.fileno()), address, str(port)]
            self._relays.append(subprocess.Popen(command, pass_fds=[listener.fileno()]))
            return listener.getsockname()[1]

    def down(self):
        self._host.stdin.close()
        started = (one.process for one in self.containers.values() if one.process)
        for process in (*started, *self._relays, self._host):
            process.wait(60)
