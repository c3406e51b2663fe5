"""A ledger in a temporary folder, with its server on loopback."""

import base64
import json
import subprocess
from pathlib import Path

import deedlog


class Ledger:
    """The folder is also the home of its commands, and so has the vault's key."""

    def __init__(self, programs: Path, folder: Path, keep: str):
        self.programs = programs
        self.folder = folder
        self.environment = {"HOME": str(folder), "DEEDLOG_DIR": str(folder / "ledger")}
        self.url = "http://127.0.0.1:0"
        self.cli("init", "--keep", keep)
        self.serve()

    def cli(self, *arguments, program="deedlog"):
        command = [self.programs / program, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def json(self, *arguments):
        return [json.loads(line) for line in self.cli(*arguments, "--json").splitlines()]

    def serve(self, *flags):
        """Starts the server, at the address that it had before."""
        command = [self.programs / "deedlog", "serve", "--listen", self.url.split("//")[1], *flags]
        self._server = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.url = self._server.stdout.readline().decode().strip()
        assert self.url.startswith("http")

    def stop(self):
        """Kills the server, as a crash would."""
        self._server.kill()
        self._server.wait()
        self._server.stdout.close()

    def verify(self, *arguments):
        (self.folder / "trust.json").write_text(self.cli("trust"))
        return self.cli(*arguments, "--trust", "trust.json", program="deedlog-verify")

    def disclosed(self, run, *flags):
        """Returns the content of a sealed run's steps, once the verifier has found that its capsule commits to that."""
        roles = [flag for role in ("command", "input", "output", "source") for flag in ("--role", role)]
        disclosure = self.cli("disclose", run, *(flags or roles))
        (self.folder / "disclosure.json").write_text(disclosure)
        (self.folder / "capsule.json").write_text(self.cli("capsule", run))
        self.verify("match", "disclosure.json", "capsule.json")
        steps = json.loads(disclosure)["steps"]
        return [{role: base64.b64decode(content["data"]) for role, content in step["content"].items()} for step in steps]


class Owner:
    """One test's token, and what the ledger has from it."""

    def __init__(self, ledger: Ledger, name: str):
        self.ledger = ledger
        self.name = name
        self.token = ledger.cli("token", "create", "--owner", name, "--scope", "admin").strip()

    def client(self, url=None, **options):
        return deedlog.Client(url or self.ledger.url, self.token, **options)

    def calls(self):
        return self.ledger.json("calls", "--person", self.name)

    def outcomes(self):
        """Lists each call as its id, tool and outcome."""
        return sorted((call["call_id"], call["tool"], call["outcome"]) for call in self.calls())

    def approvals(self):
        return {call["call_id"]: (call["approval"]["decision"], call["approval"]["by"]) for call in self.calls() if call["approval"]}

    def summary(self):
        [summary] = self.ledger.json("summary", "--by", "client", "--person", self.name)
        return summary

    def steps(self):
        return self.ledger.json("steps", "--person", self.name)

    def runs(self):
        own = {step["run"] for step in self.steps()}
        return [run for run in self.ledger.json("runs") if run["run"] in own]

    def ends(self):
        return [run.get("end") for run in self.runs()]

    def timeline(self):
        [session] = {run["session"] for run in self.runs()}
        return self.ledger.json("sessions", session)

    def content(self, kind, role):
        """Lists what the steps of a kind commit to in a role."""
        found = []
        for run in self.runs():
            disclosure = json.loads(self.ledger.cli("disclose", run["run"], "--role", role))
            found += [
                base64.b64decode(step["content"][role]["data"]).decode() for step in disclosure["steps"] if step["step"]["kind"] == kind
            ]
        return found
