"""The whole method for one frame: find, align, check, make views, embed."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from depthgate.face.align import align
from depthgate.face.cloud import head_points_mm
from depthgate.face.finder import Face, Finder
from depthgate.face.geometry import floats, pixel_of
from depthgate.face.mean_face import MeanFace
from depthgate.face.network import Network
from depthgate.face.quality import FARTHEST_MM, Quality, placement_hint
from depthgate.face.shipped import WEIGHTS
from depthgate.face.sighting import Sighting
from depthgate.face.spoof import SpoofCheck
from depthgate.face.surface import Surface, resample, unpack
from depthgate.face.views import TURNS_DEG, VIEW_SHAPE, Views
from depthgate.frame import Floats, Frame
from depthgate.reasons import Hint, Reason

QUEUE_GAP_MM = 250  # a second face this much further back is waiting its turn


class FaceReader:
    def __init__(self, weights: Path = WEIGHTS, network: Path | None = None) -> None:
        """`network` stands in for the AlexNet among `weights`."""
        network = network or weights / "alexnet.onnx"
        self.finder = Finder(weights)
        self.mean = MeanFace.load(weights)
        self.spoof_check = SpoofCheck(weights)
        self.views = Views(self.mean)
        self.network = Network(network)
        self.model_id = hashlib.sha256(network.read_bytes() + self.mean.radius_mm.tobytes()).hexdigest()[:16]

    def read(self, frame: Frame) -> Sighting:
        sighting = self.examine(frame)
        if sighting.surface is None or not sighting.usable:
            return sighting
        return replace(sighting, embedding=self.embed([sighting.surface])[0])

    def locate(self, frame: Frame) -> Sighting:
        """Only whether someone is there, and well placed."""
        return _located(frame, self.finder(frame))

    def examine(self, frame: Frame) -> Sighting:
        """All but the embedding."""
        faces = self.finder(frame)
        if not (located := _located(frame, faces)).usable:
            return located
        points_mm = head_points_mm(frame, faces[0].placement)
        if (alignment := align(self.mean, points_mm, faces[0].placement)) is None:
            return replace(located, problem=Reason.POOR_QUALITY, hint=Hint.UNCOVER_FACE)
        surface = resample(self.mean, points_mm, alignment.placement)
        quality = Quality.of(self.mean, surface, alignment.agreement)
        sighting = replace(located, surface=surface, pose=alignment.placement.pose)
        if quality.hint:
            return replace(sighting, problem=Reason.POOR_QUALITY, hint=quality.hint)
        if problem := self.spoof_check(surface.radius_mm - self.mean.radius_mm):
            return replace(
                sighting, problem=problem, hint=None if problem is Reason.SPOOF else Hint.UNCOVER_FACE
            )
        checksum = zlib.crc32(points_mm.tobytes("A")) if frame.live else None
        return replace(sighting, quality=quality.weight(alignment.placement), live_checksum=checksum)

    def views_of(self, surfaces: Sequence[Surface]) -> Floats:
        offsets_mm = np.stack([surface.radius_mm for surface in surfaces]) - self.mean.radius_mm
        return self.views(offsets_mm, np.stack([surface.sensor_mm for surface in surfaces]))

    def embed(self, surfaces: Sequence[Surface]) -> Floats:
        """Surfaces by views by f7."""
        f7 = self.network(self.views_of(surfaces).reshape(-1, *VIEW_SHAPE))
        return f7.reshape(len(surfaces), len(TURNS_DEG), -1)

    def template(self, surfaces: bytes) -> Floats:
        """This model's template for an enrolment as the store keeps it."""
        return floats(self.embed(unpack(surfaces)).mean(axis=0).ravel())


def _located(frame: Frame, faces: list[Face]) -> Sighting:
    if not faces:
        return Sighting(Reason.NO_FACE)
    placement = faces[0].placement
    x, y, z = placement.origin_mm.tolist()
    seen = Sighting(
        nose_px=pixel_of(frame.camera, placement.origin_mm), nose_mm=(x, y, z), pose=placement.pose
    )
    if z < FARTHEST_MM and any(other.placement.origin_mm[2] < z + QUEUE_GAP_MM for other in faces[1:]):
        return replace(seen, problem=Reason.MULTIPLE_FACES, hint=Hint.ONE_AT_A_TIME)
    if hint := placement_hint(frame.camera, placement) or (Hint.UNCOVER_FACE if faces[0].covered else None):
        return replace(seen, problem=Reason.POOR_QUALITY, hint=hint)
    return seen
