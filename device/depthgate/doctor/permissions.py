"""Files that strangers can read, or that the service cannot."""

import os
import pwd
import shlex
import stat
from collections.abc import Iterator
from pathlib import Path

from depthgate.capture.address import socket_path
from depthgate.config import Config
from depthgate.doctor.finding import Finding


def permissions(config: Config, state: Path) -> Iterator[Finding]:
    yield from list(_problems(config, state)) or [Finding("ok", "the data and secrets are private")]


def _problems(config: Config, state: Path) -> Iterator[Finding]:
    mqtt = config.mqtt
    secrets = [mqtt.password_file, mqtt.key_file or mqtt.cert_file]
    for path in filter(None, [state, socket_path(state), *secrets]):
        if path.exists() and path.stat().st_mode & stat.S_IRWXO:
            yield Finding("fail", f"{path} is open to every user", f"Run: sudo chmod o= {_quoted(path)}")
    if not state.exists() or (owner := state.stat()).st_uid == 0:
        return
    user = pwd.getpwuid(owner.st_uid)  # the service runs as the state folder's owner
    if foreign := next((path for path in state.rglob("*") if path.lstat().st_uid != user.pw_uid), None):
        advice = f"Run: sudo chown -R {user.pw_name}: {_quoted(state)}"
        yield Finding("fail", f"{foreign} does not belong to {user.pw_name}", advice)
    for path in filter(None, [mqtt.ca_file, mqtt.cert_file, mqtt.key_file, mqtt.password_file]):
        if path.exists() and not _may_read(user, path.resolve()):
            advice = f"Move it to /etc/depthgate/secrets, with the group {user.pw_name} and mode 640."
            yield Finding("fail", f"{user.pw_name} may not read {path}", advice)


def _may_read(user: pwd.struct_passwd, path: Path) -> bool:
    groups = os.getgrouplist(user.pw_name, user.pw_gid)

    def rights(entry: Path) -> int:
        found = entry.stat()
        return found.st_mode >> (6 if found.st_uid == user.pw_uid else 3 if found.st_gid in groups else 0)

    return bool(rights(path) & os.R_OK) and all(rights(folder) & os.X_OK for folder in path.parents)


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))
