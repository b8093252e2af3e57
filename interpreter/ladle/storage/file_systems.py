"""Classifies file systems by how well a file's timestamps show that it has changed."""

import os
import sys
from functools import cache
from typing import Literal

# "local": every write sets `st_ctime` from this machine's clock. "network": from a server's clock, and `stat` may
# answer from a cache. "unreliable": a write may leave every timestamp as it was, as on FAT, FUSE and Windows.
type FileSystemKind = Literal["local", "network", "unreliable"]

_MOUNT_TABLE_PATH = "/proc/self/mountinfo"
_LOCAL_TYPES = ("bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs")
_NETWORK_TYPES = ("beegfs", "ceph", "cifs", "gpfs", "lustre", "nfs", "nfs4", "smb3")


def classify_file_system(device: int) -> FileSystemKind:
    """Classify the file system whose files have the `st_dev` `device`."""
    return "unreliable" if sys.platform == "win32" else _classify_posix_device(device)


@cache
def _classify_posix_device(device: int) -> FileSystemKind:
    try:
        type_name = _find_mounted_type(f"{os.major(device)}:{os.minor(device)}")
    except OSError:  # Only Linux has a mount table. Elsewhere, only the system's own volume is known to be local.
        return "local" if os.path.exists("/var") and os.stat("/var").st_dev == device else "unreliable"
    if type_name is None or type_name in _LOCAL_TYPES:  # Btrfs subvolumes and overlay layers are not listed.
        return "local"
    return "network" if type_name in _NETWORK_TYPES else "unreliable"


def _find_mounted_type(device_numbers: str) -> str | None:
    with open(_MOUNT_TABLE_PATH, "rb") as file:
        for line in file:
            mount, _, source = os.fsdecode(line).partition(" - ")
            if mount.split(" ")[2] == device_numbers:
                return source.partition(" ")[0]
    return None
