"""A model's arrays as one file that can be mapped into memory. Nothing in it is pickled.

The file is a run of `.npy` arrays: the format number, the names, then the array of each name.
Each starts at a multiple of 64 bytes. An `.npz` would not keep them aligned.
"""

import io
import mmap
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np
from numpy.lib import format as npy

from foldin.core.errors import DamagedModel
from foldin.core.numeric.arrays import Array

MODEL_FORMAT = 1


def pack_arrays(arrays: Mapping[str, Array]) -> bytes:
    """Serialise named arrays as a model file."""
    file = io.BytesIO()
    for array in (np.array(MODEL_FORMAT), np.array(list(arrays), np.str_), *arrays.values()):
        file.write(bytes(-file.tell() % npy.ARRAY_ALIGN))
        npy.write_array(file, np.asarray(array, order="C"), version=(2, 0), allow_pickle=False)
    return file.getvalue()


def map_arrays(file: BinaryIO) -> dict[str, Array]:
    """Memory-map a model file's arrays, read-only. They outlive its handle and its deletion."""
    memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def next_array() -> Array:
        npy.read_magic(file)
        shape, _, dtype = npy.read_array_header_2_0(file)
        array = np.frombuffer(memory, dtype, np.prod(shape, dtype=int), file.tell()).reshape(shape)
        file.seek(array.nbytes + -array.nbytes % npy.ARRAY_ALIGN, io.SEEK_CUR)
        return array

    file.seek(0)
    if (found := int(next_array())) > MODEL_FORMAT:
        raise DamagedModel(
            f"the model has format {found}, and this foldin knows only format {MODEL_FORMAT}: "
            "upgrade foldin"
        )
    return {name: next_array() for name in next_array().tolist()}


def check_finite(arrays: Mapping[str, Array]) -> None:
    """Raise `DamagedModel` if any array holds NaN or infinity."""
    for name, array in arrays.items():
        # The extremes show any NaN or infinity, with no copy of a large array.
        if (
            array.dtype.kind == "f"
            and array.size
            and not np.isfinite([array.min(), array.max()]).all()
        ):
            raise DamagedModel(f"the model's {name} holds NaN or infinity")
