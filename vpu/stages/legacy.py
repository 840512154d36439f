"""Layouts that compilers before 2021.4 wrote. The version of a blob does not tell them apart."""

from typing import ClassVar

from vpu.stages import convolution, detection, movement, normalization, sequence
from vpu.stages.base import Stage
from vpu.stages.movement import Coordinates, InterpolationMode, NearestMode


class Legacy(Stage):
    """Its operands go to those of the current layout that have the same names."""

    successor: ClassVar[type[Stage]]
    only_in_version_5: ClassVar[bool] = False

    def __init_subclass__(cls, of: type[Stage] | None = None, operands: str | None = None) -> None:
        if of is not None:
            super().__init_subclass__(of.code, operands or of._operands, of.name)
            cls.successor = of

    def current(self) -> Stage | None:
        """The same stage in the current layout, if that can express it."""
        return self.successor(**vars(self))


class _WithUnusedBias(Legacy):
    """The stage names its bias, but a Bias stage follows and adds it."""

    only_in_version_5 = True


class _Convolution(_WithUnusedBias):
    kernel_x: int
    kernel_y: int
    stride_x: int
    stride_y: int
    pad_left: int
    pad_top: int
    dilation_x: int
    dilation_y: int


class Conv5(_Convolution, of=convolution.Conv, operands="x y w unused?"): ...


class DepthConv5(_Convolution, of=convolution.DepthConv, operands="x y w unused?"): ...


class Im2Col5(_Convolution, of=convolution.Im2ColConvolution, operands="x y w tmp unused?"): ...


class _Deconvolution(_Convolution):
    def current(self) -> Stage | None:
        *window, dilation_x, dilation_y = vars(self).values()
        return self.successor(*window) if dilation_x == dilation_y == 1 else None


class Deconvolution5(_Deconvolution, of=convolution.Deconvolution, operands="x y w unused?"): ...


class DepthDeconv5(_Deconvolution, of=convolution.DepthDeconv, operands="x y w unused?"): ...


class FC5(_WithUnusedBias, of=convolution.FC, operands="x y w unused?"): ...


class TopK5(Legacy, of=normalization.TopK, operands="x y_values k y_indices"):
    only_in_version_5 = True

    axis: int
    mode: normalization.TopKMode
    sort: normalization.TopKSort

    def current(self) -> Stage:
        return normalization.TopK(self.axis, self.mode, self.sort, True, True)


class SingleOutputLSTM(Legacy, of=sequence.LSTMCell, operands="x hidden cell w bias? y [tmp]"):
    forward: bool
    steps: int
    batch: int

    def current(self) -> Stage:
        return sequence.LSTMCell(self.forward, self.steps, self.batch, False, output_count=1)


class SpatialMVN(Legacy, of=normalization.MVN):
    normalize_variance: bool
    across_channels: bool
    eps: float

    def current(self) -> Stage:
        return normalization.MVN(self.normalize_variance, self.across_channels, False, self.eps)


class CaffeInterp(Legacy, of=movement.Interp):
    align_corners: bool

    def current(self) -> Stage:
        coordinates = Coordinates.ALIGN_CORNERS if self.align_corners else Coordinates.ASYMMETRIC
        return movement.Interp(self.align_corners, InterpolationMode.LINEAR, coordinates)


class CaffeResample(Legacy, of=movement.Resample):
    antialias: bool
    factor: float
    mode: InterpolationMode

    def current(self) -> Stage:
        rounding = (Coordinates.HALF_PIXEL, NearestMode.ROUND_PREFER_CEIL)
        return movement.Resample(self.antialias, self.factor, self.mode, *rounding)


class TwoMaskSlice(Legacy, of=movement.StridedSlice):
    begin_mask: int
    end_mask: int


class CornerNMS(Legacy, of=detection.StaticShapeNMS):
    def current(self) -> Stage:
        return detection.StaticShapeNMS(center_boxes=False)


class ScratchlessNMS(Legacy, of=detection.StaticShapeNMS):
    center_boxes: bool


class _ROIAlign(Legacy):
    width: int
    height: int
    samples: int
    spatial_scale: float
    mode: detection.ROIAlignMode

    def current(self) -> Stage:
        sizes = (self.width, self.height, self.samples)
        return detection.ROIAlign(*sizes, self.spatial_scale, self.mode)


class OneStepROIAlign(_ROIAlign, of=detection.ROIAlign, operands="x rois images y"): ...


class BufferedROIAlign(_ROIAlign, of=detection.ROIAlign, operands="x rois images y [tmp]"):
    has_tmp: bool


class ScorelessProposal(Legacy, of=detection.Proposal, operands="scores y deltas image_info tmp"):
    parameters: detection.Proposal

    def current(self) -> Stage:
        return self.parameters
