"""Keeps the state folder usable by the service after root has run a command on it."""

import os
import stat
from pathlib import Path


def hand_back(state: Path) -> None:
    """Gives whatever root made inside `state` to the folder's owner."""
    if os.geteuid() != 0 or not state.is_dir() or (owner := state.stat()).st_uid == 0:
        return
    for _, folders, files, parent in os.fwalk(state.resolve()):
        for name in folders + files:
            try:
                # Through a descriptor, and never through a link: the owner could point one at root's files.
                entry = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=parent)
            except FileNotFoundError:
                continue  # the running service removed it
            try:
                found = os.fstat(entry)
                linked = stat.S_ISLNK(found.st_mode) or (found.st_nlink > 1 and name in files)
                if found.st_uid == 0 and not linked:
                    os.chown(f"/proc/self/fd/{entry}", owner.st_uid, owner.st_gid)
            finally:
                os.close(entry)
