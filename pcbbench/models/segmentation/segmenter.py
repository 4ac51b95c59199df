"""An encoder, a decoder and a classifier, chosen by the architecture."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from torch import Tensor

from pcbbench.core.label_maps import BACKGROUND
from pcbbench.models.description import Description
from pcbbench.models.layers import conv
from pcbbench.models.model import Model
from pcbbench.models.segmentation.decoders import (
    DeepLabDecoder,
    FPNDecoder,
    HRNetDecoder,
    PSPDecoder,
    SegFormerDecoder,
    resized,
)
from pcbbench.models.segmentation.encoders import ENCODERS
from pcbbench.models.segmentation.unet import UNetDecoder
from pcbbench.recipes.networks import (
    FPN,
    DeepLabV3Plus,
    HRNet,
    PSPNet,
    SegFormer,
    SegmenterArchitecture,
    UNet,
)

_Decoder: TypeAlias = (
    DeepLabDecoder | FPNDecoder | HRNetDecoder | PSPDecoder | SegFormerDecoder | UNetDecoder
)

# Most pixels are background. A short run would spend much of its time on learning only that.
_BACKGROUND_LOGIT = 3.0

_FIXED_PAIRS: dict[type, tuple[str, Callable[[Sequence[int]], _Decoder]]] = {
    DeepLabV3Plus: ("xception65", DeepLabDecoder),
    HRNet: ("hrnet-w32", HRNetDecoder),
    PSPNet: ("dilated-resnet50", PSPDecoder),
    SegFormer: ("mit-b1", SegFormerDecoder),
}


class Segmenter(Model):
    """Gives logits `(batch, 1 + classes, height, width)`, with the background first.

    Some normalise a pooled map, so training needs batches of at least two.
    """

    def __init__(self, description: Description, architecture: SegmenterArchitecture) -> None:
        super().__init__(description)
        decoder: _Decoder
        if isinstance(architecture, UNet):
            encoder = ENCODERS[architecture.encoder]
            decoder = UNetDecoder(encoder, architecture)
        elif isinstance(architecture, FPN):
            encoder = ENCODERS["short-resnet18"]
            decoder = FPNDecoder(encoder.channels, architecture.width)
        else:
            name, decoder_type = _FIXED_PAIRS[type(architecture)]
            encoder = ENCODERS[name]
            decoder = decoder_type(encoder.channels)
        self.stride = encoder.strides[1]
        self.map_count = len(encoder.channels)
        self.encoder = encoder.build(self.input_channels)
        self.decoder = decoder
        self.classifier = conv(decoder.channels, 1 + len(description.classes))
        self.classifier.get_parameter("bias").detach()[BACKGROUND] += _BACKGROUND_LOGIT

    def forward(self, images: Tensor, templates: Tensor | None = None) -> Tensor:
        x = self.network_input(images, templates)
        logits = self.classifier(self.decoder(*self.encoder(x)[-self.map_count :]))
        return resized(logits, x.shape[2:])[:, :, : images.shape[2], : images.shape[3]]
