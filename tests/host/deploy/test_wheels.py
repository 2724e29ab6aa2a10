"""The real uv and pip, on a folder of small wheels in place of an index."""

import os
import shutil

import pytest

from insulscope.errors import UserError
from insulscope_host.deploy import files, wheels
from tests.host.deploy.arm import BOOKWORM, TRIXIE

PYPROJECT = """
[project]
dependencies = ["base"]
optional-dependencies = {ni = ["driver[remote]"]}
"""
REQUIRES = {
    "base": [
        "arm; platform_machine == 'aarch64'",
        "intel; platform_machine == 'x86_64'",
        "new; python_version >= '3.13'",
    ],
    "driver": ["rpc; extra == 'remote'"],
}
PACKAGES = ("arm", "base", "driver", "intel", "mpremote", "new", "rpc")


def write_wheel(folder, name, version, platform):
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nProvides-Extra: remote\n"
    metadata += "".join(f"Requires-Dist: {line}\n" for line in REQUIRES.get(name, ()))
    content = {"METADATA": metadata.encode(), "WHEEL": b"Wheel-Version: 1.0\n"}
    (folder / f"{name}-{version}-py3-none-{platform}.whl").write_bytes(
        files.archive({f"{name}-{version}.dist-info/{key}": data for key, data in content.items()})
    )


@pytest.fixture
def project(tmp_path, monkeypatch):
    (index := tmp_path / "index").mkdir()
    for name in PACKAGES:
        write_wheel(index, name, "2.0", "any")
        if name != "base":
            write_wheel(index, name, "1.0", "any")
    for platform in ("2_28_aarch64", "2_39_aarch64", "2_28_x86_64"):
        write_wheel(index, "base", "1.0", f"manylinux_{platform}")
    (settings := tmp_path / "uv.toml").write_text(
        f"no-index = true\nno-cache = true\nfind-links = ['{index}']\n", "utf-8"
    )
    for name, value in {
        "INSULSCOPE_CACHE": tmp_path / "cache",
        "UV_CONFIG_FILE": settings,
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_FIND_LINKS": index,
        "PIP_NO_INDEX": 1,
    }.items():
        monkeypatch.setenv(name, str(value))
    pins = "".join(f"{name}==1.0\n" for name in PACKAGES)
    texts = {"pyproject.toml": PYPROJECT, "constraints.txt": pins}
    monkeypatch.setattr(wheels, "project_text", texts.get)
    return texts


def gathered(*request):
    return [path.stem.replace("-py3-none", "") for path in wheels.gather(*request)]


def test_markers_extras_and_platforms_are_those_of_the_pi(project):
    assert gathered(BOOKWORM) == [
        "arm-1.0-any",
        "base-1.0-manylinux_2_28_aarch64",
        "mpremote-1.0-any",
    ]
    assert gathered(TRIXIE, ["ni"]) == [
        "arm-1.0-any",
        "base-1.0-manylinux_2_39_aarch64",
        *(f"{name}-1.0-any" for name in ("driver", "mpremote", "new", "rpc")),
    ]


def test_a_repeat_needs_no_index_unless_a_wheel_or_a_pin_has_changed(project, tmp_path):
    first = wheels.gather(BOOKWORM)
    first[0].unlink()
    assert (wheels.gather(BOOKWORM), first[0].is_file()) == (first, True)
    shutil.rmtree(tmp_path / "index")
    assert wheels.gather(BOOKWORM) == first
    project["constraints.txt"] = project["constraints.txt"].replace("arm==1.0", "arm==2.0")
    with pytest.raises(UserError, match="Connect this computer to the internet"):
        wheels.gather(BOOKWORM)


def test_a_package_with_no_pin_is_refused(project):
    project["constraints.txt"] = project["constraints.txt"].replace("arm==1.0\n", "")
    with pytest.raises(UserError, match=r"no pin arm==2\.0"):
        wheels.gather(BOOKWORM)
