#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Takes QEMU's place in the test machine, to boot as Debian does: OVMF, shim, GRUB, the kernel.

QEMU's -shim would not do: shim wants an .sbat section in what it starts, and the kernel has none.
When MokManager comes up, this enrolls the pending keys with the keystrokes that install.md gives.
"""

import os
import shutil
import socket
import sys
from pathlib import Path

VARIABLES = Path("/opt/secure-boot/variables.fd")
PARTITION = Path("/opt/secure-boot/esp")
LOADERS = {"BOOTX64.EFI": "/usr/lib/shim/shimx64.efi.signed",
           "mmx64.efi": "/usr/lib/shim/mmx64.efi.signed",
           "grubx64.efi": "/usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed"}
PASSWORD = "made-up"
DOWN, ENTER = "\x1b[B", "\r"
# Words on each screen, and what to type there.
DIALOGUE = [
    ("Press any key to perform MOK management", " "),
    ("Enroll hash from disk", DOWN + ENTER),  # Continue boot, Enroll MOK, ...
    ("View key 1", DOWN + DOWN + ENTER),  # View key 0, View key 1, Continue
    ("Enroll the key(s)?", DOWN + ENTER),  # No, Yes
    ("Password", PASSWORD + ENTER),
    ("Reboot", ENTER),
]


def make_partition(kernel: str, initramfs: str, command_line: str) -> None:
    for directory in "EFI/BOOT", "EFI/debian":
        (PARTITION / directory).mkdir(parents=True)
    for name, source in LOADERS.items():
        shutil.copy(source, PARTITION / "EFI/BOOT" / name)
    shutil.copy(kernel, PARTITION / "vmlinuz")
    shutil.copy(initramfs, PARTITION / "initrd")
    (PARTITION / "EFI/debian/grub.cfg").write_text(
        f"linux /vmlinuz {command_line}\ninitrd /initrd\nboot\n")


def enroll(console: socket.socket) -> None:
    for words, keys in DIALOGUE:
        screen = b""
        while words.encode() not in screen:
            if not (more := console.recv(4096)):
                sys.exit(f"MokManager never said {words!r}")
            screen += more
        print(f"MokManager: {words}", flush=True)
        console.sendall(keys.encode())
    # The guest would stall on a port that nobody reads.
    while console.recv(4096):
        pass


def main(arguments: list[str]) -> None:
    def take(option: str) -> str:
        index = arguments.index(option)
        del arguments[index]
        return arguments.pop(index)

    make_partition(take("-kernel"), take("-initrd"), take("-append"))
    # The firmware takes a second serial port for a console too.
    console, port = socket.socketpair()
    if not os.fork():
        port.close()
        return enroll(console)
    port.set_inheritable(True)
    qemu = "/usr/bin/qemu-system-x86_64"
    os.execv(qemu, [
        qemu, *arguments, "-action", "reboot=reset",
        "-machine", "smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on",
        "-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.secboot.fd",
        "-drive", f"if=pflash,format=raw,file={VARIABLES}",
        "-drive", f"if=none,id=esp,format=raw,readonly=on,file=fat:{PARTITION}",
        "-device", "virtio-blk-pci,bus=pcie.0,drive=esp,bootindex=0",
        "-chardev", f"socket,id=firmware,fd={port.fileno()}", "-serial", "chardev:firmware"])


if __name__ == "__main__":
    main(sys.argv[1:])
