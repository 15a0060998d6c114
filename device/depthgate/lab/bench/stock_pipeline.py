"""The same method from stock parts: Open3D's ICP, SciPy's resampling, the float AlexNet, scikit-learn's SVM.

It is told where the nose is, for free, and thins its points as an engineer would. Its network is
not trained, so only its time means anything.
"""

import numpy as np
import open3d
from scipy import interpolate, ndimage
from scipy.spatial.transform import Rotation
from sklearn.svm import SVC

from depthgate.decision.scores import mahcos
from depthgate.errors import DepthgateError
from depthgate.face.geometry import floats, pixel_of
from depthgate.face.mean_face import MeanFace
from depthgate.face.network import Network
from depthgate.face.views import TURNS_DEG
from depthgate.frame import Floats, Frame
from depthgate.lab.bench.stock_alexnet import BATCH_SHAPE, F6_F7, SIDE_PX

REACH_MM, VOXEL_MM, MATCH_WITHIN_MM = 100, 2, 10


class StockPipeline:
    def __init__(self, mean: MeanFace, network: Network) -> None:
        open3d.utility.set_max_threads(1)
        self._network = network
        self._mean = _cloud(mean.points_mm.reshape(-1, 3))
        self._mean.normals = open3d.utility.Vector3dVector(mean.normals.reshape(-1, 3).astype(np.float64))
        rng = np.random.default_rng(0)
        self._template = rng.random((len(TURNS_DEG), F6_F7), np.float32)
        genuine = np.arange(1000) % 2
        self._svm = SVC().fit(rng.normal(0.3 * genuine[:, None], 0.1, (1000, len(TURNS_DEG))), genuine)

    def score(self, frame: Frame, nose_mm: Floats) -> float:
        face_mm = self._aligned(_crop(frame, nose_mm))
        views = floats([_averaged_halves(face_mm, turn_deg) for turn_deg in TURNS_DEG])
        f7 = self._network(np.ascontiguousarray(np.broadcast_to(views[:, None], BATCH_SHAPE)))
        return float(self._svm.decision_function([mahcos(f7, self._template, floats(0), floats(1))])[0])

    def _aligned(self, points_mm: Floats) -> Floats:
        registration = open3d.pipelines.registration
        cloud = _cloud(points_mm).voxel_down_sample(VOXEL_MM)
        to_planes = registration.TransformationEstimationPointToPlane()
        fit = registration.registration_icp(cloud, self._mean, MATCH_WITHIN_MM, np.eye(4), to_planes)
        if fit.fitness < 0.5:
            raise DepthgateError("the stock pipeline did not align the face, so its time means nothing")
        cloud.transform(fit.transformation)
        return floats(np.asarray(cloud.points))


def _cloud(points_mm: Floats) -> open3d.geometry.PointCloud:
    return open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points_mm.astype(np.float64)))


def _crop(frame: Frame, nose_mm: Floats) -> Floats:
    """The despiked points around the nose, measured from it."""
    camera, (u, v) = frame.camera, pixel_of(frame.camera, nose_mm)
    reach_px = REACH_MM * camera.fx / nose_mm[2]
    rows, columns = (slice(max(0, int(middle - reach_px)), int(middle + reach_px)) for middle in (v, u))
    z = ndimage.median_filter(frame.depth[rows, columns], 3) * camera.depth_unit_mm
    down, across = np.indices(z.shape)
    x, y = (
        (across + columns.start - camera.cx) / camera.fx * z,
        (down + rows.start - camera.cy) / camera.fy * z,
    )
    points_mm = np.stack([x, y, z], axis=-1) - nose_mm
    return floats(points_mm[np.linalg.norm(points_mm, axis=-1) < REACH_MM])


def _averaged_halves(face_mm: Floats, turn_deg: float) -> Floats:
    """Both halves folded together, turned, and resampled in one go."""
    folded_mm = np.column_stack([np.abs(face_mm[:, 0]), face_mm[:, 1:]])
    turned_mm = Rotation.from_euler("y", turn_deg, degrees=True).apply(folded_mm)
    grid = tuple(np.meshgrid(np.linspace(0, REACH_MM, SIDE_PX), np.linspace(-REACH_MM, REACH_MM, SIDE_PX)))
    depth_mm = interpolate.griddata(turned_mm[:, :2], turned_mm[:, 2], grid, fill_value=REACH_MM)
    return floats(ndimage.gaussian_filter(depth_mm, 2) / REACH_MM)
