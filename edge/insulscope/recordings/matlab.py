"""MATLAB files: through scipy up to version 7, and through h5py for 7.3."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from insulscope.errors import UserError
from insulscope.recordings.matlab_damage import check_elements
from insulscope.recordings.traces import Trace
from insulscope.recordings.variables import Variable, traces_of

# A 7.3 file is read in slices, but a small one can still claim any length.
MAX_DATASET_BYTES = 64 << 30


def read_mat(path: Path) -> list[Trace]:
    """Return the channels among a file's variables and the fields of its structures."""
    with path.open("rb") as file:
        header = file.read(128)
    return _read_hdf5(path) if header.startswith(b"MATLAB 7.3") else _read_classic(path, header)


def _read_classic(path: Path, header: bytes) -> list[Trace]:
    from scipy.io import loadmat

    if header[126:] in (b"IM", b"MI"):
        check_elements(path, "<" if header[126:] == b"IM" else ">")
    variables, texts = [], {}
    with path.open("rb") as file:
        contents = loadmat(file, simplify_cells=True)
    for names, value in _leaves((), contents):
        if isinstance(value, str):
            texts[names] = value
        elif isinstance(value, int | float | np.ndarray):
            array = np.asarray(value)
            variables.append(Variable(names, array.shape, array.dtype, array.__getitem__))
    return traces_of(variables, texts)


def _leaves(names: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for name, field in value.items():
            if not name.startswith("__"):
                yield from _leaves((*names, name), field)
    elif isinstance(value, list) or (getattr(value, "dtype", None) == "O" and value.ndim):
        for number, item in enumerate(value, 1):
            yield from _leaves((*names[:-1], f"{names[-1]}{number}"), item)
    else:
        yield names, value


def _read_hdf5(path: Path) -> list[Trace]:
    import h5py

    variables, texts = [], {}

    def visit(name: str, node: Any) -> None:
        # MATLAB keeps its internal data under `#`, and never refers to other files.
        if name.startswith("#") or not isinstance(node, h5py.Dataset):
            return
        if node.external or node.is_virtual or "MATLAB_empty" in node.attrs:
            return
        if node.nbytes > MAX_DATASET_BYTES:
            raise UserError(f"{name} unpacks to over {MAX_DATASET_BYTES >> 30} GB. Split it.")
        names, kind = tuple(name.split("/")), node.attrs.get("MATLAB_class")
        if kind in (b"char", "char"):
            if node.size < 1000:
                texts[names] = "".join(map(chr, node[()].ravel()))
        elif kind not in (b"logical", "logical") and "MATLAB_object_decode" not in node.attrs:
            variables.append(Variable(names, node.shape, node.dtype, node.__getitem__))

    # h5py closes the file when the last of its datasets is dropped.
    h5py.File(path, "r").visititems(visit)
    return traces_of(variables, texts)
