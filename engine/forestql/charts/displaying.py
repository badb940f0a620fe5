"""Charts that a notebook shows with no network. Altair's default renderer loads its scripts from the web."""

import io
import struct
from typing import Any

import altair as alt

from forestql.charts.saving import PNG_SCALE, require_renderer


class ShownAsImage:
    """A mixin for Altair's charts. A renderer that the user has enabled, such as html for tooltips, still applies."""

    def _repr_mimebundle_(self: Any, *args: Any, **options: Any) -> Any:
        if alt.renderers.active != "default":
            return super()._repr_mimebundle_(*args, **options)  # type: ignore[misc]
        require_renderer()
        image = io.BytesIO()
        self.save(image, format="png", scale_factor=PNG_SCALE)
        (width,) = struct.unpack_from(">I", image.getvalue(), 16)  # From the PNG's header.
        return {"image/png": image.getvalue()}, {"image/png": {"width": width // PNG_SCALE}}


class OnePanel(ShownAsImage, alt.LayerChart):
    pass


class Panels(ShownAsImage, alt.VConcatChart):
    pass
