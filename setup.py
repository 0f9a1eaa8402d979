# SPDX-License-Identifier: MIT
"""Puts the C that reads and judges reports into the package. The rest is in pyproject.toml."""

import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class Make(build_ext):  # type: ignore[misc]
    def get_ext_filename(self, name: str) -> str:
        """It is for ctypes, and so serves every version of Python."""
        return name.replace(".", "/") + ".so"

    def build_extension(self, extension: Extension) -> None:
        target = Path(self.get_ext_fullpath(extension.name))
        built = Path(self.build_temp, target.name).resolve()
        # Where json-c has an archive, a wheel needs nothing but libc.
        archive = subprocess.check_output(["cc", "-print-file-name=libjson-c.a"], text=True).strip()
        self.spawn(["make", "-C", "userspace", f"O={built.parent}", "WERROR=", "packages=json-c",
                    *[f"libraries={archive}"] * Path(archive).exists(), str(built)])
        target.parent.mkdir(parents=True, exist_ok=True)
        self.copy_file(str(built), str(target))


setup(ext_modules=[Extension("gpuio.libgpuio_python", [])], cmdclass={"build_ext": Make},
      options={"bdist_wheel": {"py_limited_api": "cp39"}})
