"""A config's keys for a pretrained network, in a method's entry or in `dataset.subject`."""

import re
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le
from pydantic import AfterValidator, BaseModel, ConfigDict, FiniteFloat, StringConstraints

SFACE, HUB_FILE = "sface", "hf://"
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")


def name_or_path(model: str | Path) -> str | Path:
    """A config takes a Path as relative to itself, and leaves text alone."""
    if not isinstance(model, str):
        return model
    if model.casefold() == SFACE:
        return SFACE
    is_repository = _HUB_NAME.fullmatch(model) and not model.lower().endswith(".onnx")
    return model if is_repository or model.startswith(HUB_FILE) else Path(model)


ModelName = Annotated[str | Path, AfterValidator(name_or_path)]
Framing = Literal["face", "dataset", "none"]
Zoom = Annotated[float, Ge(0.25), Le(4)]
InputSize = Annotated[str, StringConstraints(pattern=r"^[1-9]\d{0,2}(x[1-9]\d{0,2})?$")]
Channels = Literal["rgb", "bgr"]
Layout = Literal["nchw", "nhwc"]
_Spread = Annotated[FiniteFloat, Gt(0)]
Mean = FiniteFloat | tuple[FiniteFloat, FiniteFloat, FiniteFloat]
Std = _Spread | tuple[_Spread, _Spread, _Spread]


class NetworkSpec(BaseModel):
    """`Embedding` describes the keys. Validating one reads no file."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    model: ModelName
    revision: str | None = None
    crop: Framing | None = None
    zoom: Zoom = 1
    input_size: InputSize | None = None
    channels: Channels | None = None
    mean: Mean | None = None
    std: Std | None = None
    layout: Layout | None = None
    output: str | None = None

    @property
    def is_onnx(self) -> bool:
        name = str(self.model)
        return self.model == SFACE or name.startswith(HUB_FILE) or name.lower().endswith(".onnx")

    @property
    def key(self) -> str:
        """Names its crops among a run's faces, where others go by their size."""
        return self.model_dump_json()

    @property
    def title(self) -> str:
        """Its name, with no folder of the user's."""
        return self.model.name if isinstance(self.model, Path) else self.model


ONNX_KEYS = ("input_size", "channels", "mean", "std", "layout", "output")
