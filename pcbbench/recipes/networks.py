"""Architectures and losses as plain records, which need no torch.

Checkpoints carry these records too, so every size has a limit: none describes a huge network.
"""

from typing import Annotated, ClassVar, Literal, TypeAlias

from msgspec import Meta, field

from pcbbench.recipes.parsing import Record, Task
from pcbbench.recipes.schedules import DefaultSchedules, Schedule

_Side: TypeAlias = Annotated[float, Meta(gt=0, le=2**17)]
_Anchor: TypeAlias = tuple[_Side, _Side]
_Level: TypeAlias = tuple[_Anchor, _Anchor, _Anchor]
Anchors: TypeAlias = tuple[_Level, _Level, _Level]
"""Widths and heights in input pixels: three anchors for each of the strides 8, 16 and 32."""

_Width: TypeAlias = Annotated[int, Meta(ge=8, le=512, multiple_of=8)]
_Depth: TypeAlias = Annotated[int, Meta(ge=0, le=8)]
_Gain: TypeAlias = Annotated[float, Meta(ge=0, le=1000)]

COCO_ANCHORS: Anchors = (
    ((10, 13), (16, 30), (33, 23)),
    ((30, 61), (62, 45), (59, 119)),
    ((116, 90), (156, 198), (373, 326)),
)


class _Network(Record, frozen=True, tag_field="kind"):
    """template: also feed the network a defect-free image and the difference from it."""

    task: ClassVar[Task]
    template: bool = False


class Yolo(_Network, frozen=True):
    task: ClassVar[Task] = "detection"
    anchors: Anchors = COCO_ANCHORS


class YoloV3(Yolo, frozen=True, tag="yolov3"):
    pass


class YoloV5(Yolo, frozen=True, tag="yolov5"):
    """YOLOv5s by default.

    width: the first layer's channels, which every other width follows.
    depth: a factor on the bottlenecks of each C3 block.
    large_kernel: the K of a RepLK block in the backbone's last C3, or 0 for none.
    """

    width: Annotated[int, Meta(ge=8, le=80, multiple_of=8)] = 32
    depth: Annotated[int, Meta(ge=1, le=4)] = 1
    large_kernel: Annotated[int, Meta(ge=0, le=31)] = 0
    pooling: Literal["sppf", "sppcspc"] = "sppf"

    def __post_init__(self) -> None:
        if self.large_kernel and (self.large_kernel < 7 or self.large_kernel % 2 == 0):
            raise ValueError("large_kernel must be an odd number from 7, or 0 for none")


class YoloV7(Yolo, frozen=True, tag="yolov7"):
    pass


class PcbNet(_Network, frozen=True, tag="pcbnet"):
    """widths: the channels at the strides 2 to 32.

    depths: the residual convolutions at the strides 4 to 32.
    neck, neck_depth: the channels and convolutions at stride 8, where the deeper maps are summed.
    """

    task: ClassVar[Task] = "detection"
    widths: tuple[_Width, _Width, _Width, _Width, _Width] = (16, 32, 64, 96, 96)
    depths: tuple[_Depth, _Depth, _Depth, _Depth] = (1, 2, 2, 1)
    neck: _Width = 64
    neck_depth: _Depth = 2


class _Segmenter(_Network, frozen=True):
    task: ClassVar[Task] = "segmentation"


class UNet(_Segmenter, frozen=True, tag="unet"):
    """The plain UNet by default.

    attention: the module on each skip connection.
    reduction, kernels: DHAM's r and K.
    block: each decoder stage, as two convs (`normed`: with batch normalisation) or an RGSM.
    widths: the decoder's channels from the deepest stage. The fifth stage exists only for
        encoders that start at stride 2.
    """

    encoder: Literal["plain", "vgg16", "resnet18", "resnet50", "mobilenetv3"] = "plain"
    attention: Literal["none", "dham", "eca", "cbam", "bam", "lsk", "caa"] = "none"
    reduction: Annotated[int, Meta(ge=4, le=64)] = 32
    kernels: Annotated[int, Meta(ge=1, le=8)] = 4
    block: Literal["plain", "normed", "rgsm"] = "plain"
    widths: tuple[_Width, _Width, _Width, _Width, _Width] = (512, 256, 128, 64, 64)
    upsampling: Literal["bilinear", "nearest"] = "bilinear"


class FPN(_Segmenter, frozen=True, tag="fpn"):
    """width: the decoder's channels."""

    width: _Width = 48


class DeepLabV3Plus(_Segmenter, frozen=True, tag="deeplabv3plus"):
    pass


class SegFormer(_Segmenter, frozen=True, tag="segformer"):
    pass


class PSPNet(_Segmenter, frozen=True, tag="pspnet"):
    pass


class HRNet(_Segmenter, frozen=True, tag="hrnet"):
    pass


DetectorArchitecture: TypeAlias = YoloV3 | YoloV5 | YoloV7 | PcbNet
SegmenterArchitecture: TypeAlias = UNet | FPN | DeepLabV3Plus | SegFormer | PSPNet | HRNet
Architecture: TypeAlias = DetectorArchitecture | SegmenterArchitecture


class _Loss(Record, frozen=True, tag_field="kind"):
    task: ClassVar[Task]


class BoxLoss(_Loss, frozen=True, tag="boxes"):
    """YOLO's loss. `class_gain` is stated for 80 classes, and scaled to their number."""

    task: ClassVar[Task] = "detection"
    overlap: Literal["ciou", "siou"] = "ciou"
    box_gain: _Gain = 0.05
    objectness_gain: _Gain = 1.0
    class_gain: _Gain = 0.5


class CellLoss(_Loss, frozen=True, tag="cells"):
    """pcbnet's loss."""

    task: ClassVar[Task] = "detection"
    box_gain: _Gain = 4.0
    distribution_gain: _Gain = 0.5
    sides_gain: _Gain = 0.5
    class_gain: _Gain = 2.0


class PixelLoss(_Loss, frozen=True, tag="pixels"):
    """The segmenters' loss: the sum of `terms`.

    balanced: weigh the focal term by `alpha` on defects and by `1 - alpha` on background.
        Otherwise `alpha` scales every pixel.
    """

    task: ClassVar[Task] = "segmentation"
    terms: Annotated[tuple[Literal["ce", "focal", "dice"], ...], Meta(min_length=1)] = (
        "focal",
        "dice",
    )
    alpha: Annotated[float, Meta(gt=0, le=1)] = 0.9
    gamma: Annotated[float, Meta(ge=0, le=10)] = 2.0
    balanced: bool = False


Loss: TypeAlias = BoxLoss | CellLoss | PixelLoss


class NetworkRecipe(Record, frozen=True, tag_field="kind", tag="network"):
    """pretrained: the encoder's weights, as a hub name or a folder; empty for a random start."""

    summary: str
    model: Architecture
    loss: Loss
    pretrained: str = ""
    schedules: dict[str, Schedule] = field(default_factory=dict)
    default_schedule: DefaultSchedules = DefaultSchedules()

    def __post_init__(self) -> None:
        if self.loss.task != self.task:
            raise ValueError(f"the model is for {self.task}, but the loss is for {self.loss.task}")
        if isinstance(self.model, PcbNet) != isinstance(self.loss, CellLoss):
            raise ValueError("the model pcbnet and the loss cells work only with each other")
        if self.pretrained and self.task == "detection":
            raise ValueError("detectors have no pretrained encoder")

    @property
    def task(self) -> Task:
        return self.model.task
