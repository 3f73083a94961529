"""Reads the tensors of a torch checkpoint, and runs none of its code.

The authors' file has the format from before torch 1.6, which current releases read only with its code allowed to run.
It holds five pickles (three of header, the object, the storages' keys), and then each storage's length and bytes.
"""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch import Tensor

HEADER_PICKLES = 3
STORAGE_TYPES = {"FloatStorage": torch.float32, "HalfStorage": torch.float16, "LongStorage": torch.int64}


def read_tensors(path: Path, key: str) -> dict[str, Tensor]:
    """The state dictionary that the file holds under `key`."""
    if zipfile.is_zipfile(path):
        return torch.load(path, "cpu", weights_only=True)[key]
    with path.open("rb") as file:
        types: dict[str, torch.dtype] = {}
        *_, saved, order = (_Unpickler(file, types).load() for _ in range(HEADER_PICKLES + 2))
        storages = {name: _read_storage(file, types[name]) for name in order}
    return {
        name: storages[storage].as_strided(shape, strides, offset)
        for name, (storage, offset, shape, strides, *_) in saved[key].items()
    }


class _Unpickler(pickle.Unpickler):
    """Gives each tensor as the arguments that would build it, and notes each storage's type."""

    def __init__(self, file: BinaryIO, types: dict[str, torch.dtype]) -> None:
        super().__init__(file)
        self._types = types

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: arguments
            case "torch", _ if name in STORAGE_TYPES:
                return STORAGE_TYPES[name]
        raise pickle.UnpicklingError(f"{module}.{name} is not a tensor")

    def persistent_load(self, storage: Any) -> str:
        _, dtype, name, *_ = storage
        self._types[name] = dtype
        return name


def _read_storage(file: BinaryIO, dtype: torch.dtype) -> Tensor:
    length = int.from_bytes(file.read(8), "little")
    return torch.frombuffer(bytearray(file.read(length * dtype.itemsize)), dtype=dtype, count=length)
