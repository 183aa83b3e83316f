"""Values as a page returns them."""

import base64
import io
import math
from typing import TypeGuard

import numpy as np
from PIL import Image

from framekeep.shared.game import Frame


def decode_png(data: str) -> Frame:
    """The RGB pixels of a PNG in base 64."""
    with Image.open(io.BytesIO(base64.b64decode(data))) as picture:
        return np.array(picture.convert("RGB"))


def is_number(value: object) -> TypeGuard[float]:
    """Whether this is a finite number."""
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
