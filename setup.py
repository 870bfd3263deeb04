"""What pyproject.toml cannot say: the folders' installed names, and the start-up hook."""

from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

FOLDERS = ["core", "engine", "scorers", "probes", "solvers", "tasks", "harness"]
HOOK = "cotaudit_lm_eval.pth"


class BuildWithHook(build_py):
    """Puts the .pth file at the top of site-packages, in wheels and editable installs alike."""

    def run(self) -> None:
        super().run()
        editable = self.editable_mode
        target = self.get_finalized_command("install").install_lib if editable else self.build_lib
        self.mkpath(target)
        self.copy_file(str(Path("harness/lmeval", HOOK)), str(Path(target, HOOK)))


setup(
    packages=[
        "cotaudit",
        *(f"cotaudit.{name}" for name in find_packages(include=[f"{top}*" for top in FOLDERS])),
    ],
    package_dir={"cotaudit": "api"} | {f"cotaudit.{folder}": folder for folder in FOLDERS},
    package_data={
        "": [
            "py.typed",
            "*.json",
            "*.safetensors",
            "*.yaml",
            "configs/*.yaml",
            "data/**/*",
            "assets/*",
        ]
    },
    cmdclass={"build_py": BuildWithHook},
)
