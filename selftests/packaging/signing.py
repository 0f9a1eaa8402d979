# SPDX-License-Identifier: GPL-2.0
"""The commands of install.md. As a program, it prepares the guest of test_secure_boot.py."""

import os
import shutil
import uuid
from pathlib import Path

from builds import VERSION, clone, slow
from guest import TOP, run
from uefi import VARIABLES

WORK = VARIABLES.parent
# A tree with the fleet's key, and a module that sign-file has signed with it.
FLEET = WORK / "fleet"
BY_DKMS_FOR_FLEET = WORK / "fleet.ko.xz"
BY_A_STRANGER = WORK / "stranger.ko"
UNSIGNED = WORK / "unsigned.ko"
MANUAL = (TOP / "Documentation/install.md").read_text()


def documented(start: str) -> list[str]:
    """The one command in the manual's section that starts so, for root to run."""
    section = MANUAL.partition("\n## Secure Boot\n")[2].partition("\n## ")[0]
    commands = [line.strip().removeprefix("sudo ") for line in section.splitlines()
                if line.startswith("    ")]
    [command] = [command for command in commands if command.startswith(start)]
    return ["env", f"VERSION={VERSION}", "sh", "-c", command]


def sign_with_new_key(directory: Path, modules: list[Path]) -> Path:
    """Return the certificate."""
    key, certificate = directory / "key.pem", directory / "certificate.der"
    directory.mkdir()
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", f"-subj=/CN={directory.name}",
        "-keyout", key, "-outform", "DER", "-out", certificate)
    for module in modules:
        run(Path(os.environ["KDIR"], "scripts/sign-file"), "sha256", key, certificate, module)
    return certificate


def prepare() -> None:
    release = os.environ["KVER"]
    clone(FLEET)
    # The doubles have no signature, and the test machine has taken Debian's off its modules.
    machine = sign_with_new_key(WORK / "machine", [*Path("/lib/modules", release).rglob("*.ko")])
    run("virt-fw-vars", "--input", "/usr/share/OVMF/OVMF_VARS_4M.ms.fd",
        "--add-mok", uuid.uuid4(), machine, "--output", VARIABLES)

    slow("dkms", "add", ".", cwd=FLEET)
    slow(*documented("openssl req"), cwd=FLEET)
    slow(*documented("make module"), cwd=FLEET)
    for copy in UNSIGNED, BY_A_STRANGER:
        shutil.copy(FLEET / "gpuio_acct.ko", copy)
    sign_with_new_key(WORK / "stranger", [BY_A_STRANGER])
    slow(*documented("$KDIR/scripts/sign-file"), cwd=FLEET)

    settings = Path("/etc/dkms/framework.conf")
    defaults = settings.read_text()
    settings.write_text(f"mok_signing_key={FLEET}/key.pem\n"
                        f"mok_certificate={FLEET}/certificate.der\n")
    slow("dkms", "install", f"gpuio_acct/{VERSION}", "-k", release)
    shutil.copy(run("modinfo", "-k", release, "-n", "gpuio_acct").stdout.strip(), BY_DKMS_FOR_FLEET)
    # The guest gets what DKMS signs with a key of its own making.
    settings.write_text(defaults)
    slow(*documented("dkms build"))
    slow(*documented("dkms install"))


if __name__ == "__main__":
    prepare()
