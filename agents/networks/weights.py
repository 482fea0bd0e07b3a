"""The weights file: safetensors, with a JSON header that says what the network is and where it plays."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cardzoo.envs.core.spec import Spec
from cardzoo.envs.engine.history import Length
from cardzoo.envs.jit.structs import Array
from cardzoo.support.errors import CardzooError
from cardzoo.support.limits import MAX_MEMORY

FORMAT = 3
BEST = "best.safetensors"
SCALE = "scale"  # the tensor that a raw observation is multiplied by

_TABLE_OPTIONS = ("players", "teams")


@dataclass(frozen=True)
class Header:
    """Format 1 has only the first three. `model` is a user's class, as `FILE.py:CLASS` beside the weights."""

    env_id: str
    options: dict[str, Any]
    activation: Literal["relu", "tanh"]
    observation: Literal["features", "raw"] = "features"
    history: Length = 0
    model: str | None = None
    model_sha256: str | None = None
    memory: Annotated[int, msgspec.Meta(ge=0, le=MAX_MEMORY)] = 0

    @classmethod
    def of(cls, spec: Spec) -> "Header":
        observation: Any = spec.observation
        return cls(spec.game.env_id, spec.options_dict(), "relu", observation)


@dataclass(frozen=True)
class Weights:
    """A policy's layers, as `<part>.<number>.weight` and `.bias`. docs/formats.md describes the parts."""

    header: Header
    tensors: dict[str, Array]

    @classmethod
    def read(cls, path: str | Path) -> "Weights":
        file = weights_file(path)
        if not file.is_file():
            raise CardzooError(f"{path} holds no weights: there is no file {file}")
        try:
            with safe_open(file, "numpy") as opened:
                # The header comes first, so that somebody else's large model is refused unread.
                written = msgspec.json.decode((opened.metadata() or {}).get("cardzoo", ""))
                if isinstance(written, dict) and (found := written.get("format")) not in range(1, FORMAT + 1):
                    raise CardzooError(f"{file} has format {found}; this cardzoo reads 1 to {FORMAT}")
                header, names = msgspec.convert(written, Header), opened.keys()
                tensors = {name: opened.get_tensor(name) for name in names}
        except (SafetensorError, TypeError) as error:
            raise CardzooError(f"{file} is truncated, damaged or not a checkpoint ({error})") from None
        except msgspec.DecodeError:
            raise CardzooError(f"{file} holds no network of cardzoo's, as a run's {BEST} does") from None
        if header.model is None:  # a user's may hold whole numbers, and masks of -inf
            tensors = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
            if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
                raise CardzooError(f"{file} is damaged: it holds numbers that are not finite")
        return cls(header, tensors)

    def to_bytes(self) -> bytes:
        about = {key: value for key, value in asdict(self.header).items() if value is not None}
        if not self.header.memory:
            del about["memory"]
        # The lowest format that holds it, so that resuming a finished run leaves its files' checksums alone.
        about["format"] = FORMAT if self.header.memory or self.layers("ranks") else 2
        return save(self.tensors, {"cardzoo": msgspec.json.encode(about).decode()})

    def layers(self, part: str) -> list[tuple[Array, Array]]:
        """The weights and biases of one part, in order."""
        layers: list[tuple[Array, Array]] = []
        while (name := f"{part}.{len(layers)}") + ".weight" in self.tensors:
            layers.append((self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]))
        return layers

    def widths(self, part: str) -> tuple[int, ...]:
        return tuple(len(bias) for _, bias in self.layers(part))

    def plays_at(self, spec: Spec) -> bool:
        same_game = self.header.env_id == spec.game.env_id
        return same_game and _table(self.header.options) == _table(spec.options_dict())

    def check_game(self, name: str, spec: Spec) -> None:
        if self.header.env_id != spec.game.env_id:
            raise CardzooError(f"{name} was trained for {self.header.env_id}, not for {spec.game.env_id}")

    def check_table(self, name: str, spec: Spec) -> None:
        self.check_game(name, spec)
        if not self.plays_at(spec):
            trained, asked = _table(self.header.options), _table(spec.options_dict())
            raise CardzooError(f"{name} was trained for the table {trained}, not for {asked}")


def input_scale(spec: Spec) -> Array | None:
    """What brings an observation of small whole numbers to between -1 and 1. Others are scaled already."""
    if (layout := spec.observation_layout).dtype != np.int8:
        return None
    scale: Array = 1 / np.abs(np.array(layout.bounds(), np.float32)).max(axis=0).clip(min=1)
    return scale


def weights_file(path: str | Path) -> Path:
    """A run folder stands for its best weights."""
    return Path(path) / BEST if Path(path).is_dir() else Path(path)


def _table(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={options[name]}" for name in _TABLE_OPTIONS if name in options)
