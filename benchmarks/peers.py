"""bitprint and its peers behind one interface: `build(references)`, then `answer(file bytes)` -> (label, score).

The peers are what a careful user assembles from OpenCV and FAISS: keypoints, an inverted file under HNSW, votes, and
MAGSAC with a check of the outline on the five best.
"""

import io
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps
from sets import gallery_of

References = list[tuple[str, Path]]


class Bitprint:
    decides = True  # a peer gives a score, and has its threshold chosen in hindsight

    def build(self, references: References) -> None:
        self.gallery = gallery_of(references)

    def answer(self, data: bytes) -> tuple[str | None, float]:
        best = self.gallery.recognize(data).best
        return (best.label, 1) if best else (None, 0)


class OrbFaiss:
    decides, norm, empty = False, cv2.NORM_HAMMING, np.zeros((0, 32), np.uint8)
    side, count, probes = 640, 1000, 4
    REFERENCE_COUNT, NEIGHBOURS, SHORTLIST, ENOUGH, FEWEST = 500, 6, 5, 30, 8

    def detect(self, grey: np.ndarray, count: int) -> tuple[Any, np.ndarray | None]:
        return cv2.ORB_create(count, fastThreshold=10).detectAndCompute(grey, None)

    def new_index(self, cells: int) -> Any:
        import faiss

        return faiss.index_binary_factory(256, f"BIVF{cells}_HNSW16")

    def build(self, references: References) -> None:
        self.labels = [label for label, _ in references]
        self.described = [self._describe(path, self.REFERENCE_COUNT) for _, path in references]
        rows = np.concatenate([rows for _, rows in self.described])
        self.owners = np.repeat(np.arange(len(references)), [len(rows) for _, rows in self.described])
        self.index = self.new_index(int(8 * len(rows) ** 0.5))
        self.index.nprobe, clustering = self.probes, self.index.cp
        clustering.niter, clustering.min_points_per_centroid, clustering.max_points_per_centroid = 2, 1, 10
        self.index.train(rows)
        self.index.add(rows)

    def answer(self, data: bytes) -> tuple[str | None, float]:
        points, rows = self._describe(io.BytesIO(data), self.count)
        label, most = None, 0
        for candidate in self._shortlist(rows) if len(rows) >= self.FEWEST else ():
            if (inliers := self._verify(points, rows, *self.described[candidate])) > most:
                label, most = self.labels[candidate], inliers
            if inliers >= self.ENOUGH:
                break
        return label, most

    def _describe(self, source: Path | io.BytesIO, count: int) -> tuple[np.ndarray, np.ndarray]:
        image = Image.open(source)
        image.draft("L", tuple(int(side * self.side / max(image.size)) for side in image.size))
        image = ImageOps.exif_transpose(image)
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        zoom = self.side / max(image.size)
        method = cv2.INTER_AREA if zoom < 0.6 else cv2.INTER_LINEAR
        keypoints, rows = self.detect(cv2.resize(np.asarray(image.convert("L")), None, None, zoom, zoom, method), count)
        return (np.zeros((0, 2), np.float32), self.empty) if rows is None else (cv2.KeyPoint_convert(keypoints), rows)

    def _shortlist(self, rows: np.ndarray) -> np.ndarray:
        distances, found = self.index.search(rows, self.NEIGHBOURS)
        owners, gaps = self.owners[found], (distances[:, -1:].astype(float) - distances) * (found[:, -1:] >= 0)
        repeated = np.tril(owners[..., None] == owners[:, None], -1).any(axis=2)
        votes = np.bincount(owners.ravel(), np.where(repeated, 0, gaps).ravel() ** 1.5, len(self.labels))
        return np.argsort(-votes)[: self.SHORTLIST]

    def _verify(self, points: np.ndarray, rows: np.ndarray, own_points: np.ndarray, own_rows: np.ndarray) -> int:
        nearest = cv2.BFMatcher(self.norm).knnMatch(rows, own_rows, 2) if len(own_rows) >= self.FEWEST else []
        pairs = np.array([(one.queryIdx, one.trainIdx) for one, two in nearest if one.distance < 0.8 * two.distance])
        if len(pairs) < 6:
            return 0
        pose, kept = cv2.findHomography(
            own_points[pairs[:, 1]], points[pairs[:, 0]], cv2.USAC_MAGSAC, 5.0, maxIters=500
        )
        if pose is None or not kept.any():
            return 0
        inliers = pairs[kept.ravel() > 0, 1]
        x, y, width, height = cv2.boundingRect(own_points[inliers])
        box = np.float32([[(x, y), (x + width, y), (x + width, y + height), (x, y + height)]])
        outline = cv2.perspectiveTransform(box, pose)[0]
        plausible = cv2.isContourConvex(outline) and cv2.contourArea(outline, True) > width * height / 100
        return len(np.unique(inliers)) if plausible else 0


class OrbQuick(OrbFaiss):
    side, count, probes = 480, 500, 2


class SiftFaiss(OrbFaiss):
    norm, empty = cv2.NORM_L2, np.zeros((0, 128), np.float32)

    def detect(self, grey: np.ndarray, count: int) -> tuple[Any, np.ndarray | None]:
        keypoints, rows = cv2.SIFT_create(count, contrastThreshold=0.01).detectAndCompute(grey, None)
        return keypoints, None if rows is None else np.sqrt(rows / (rows.sum(axis=1, keepdims=True) + 1e-9))

    def new_index(self, cells: int) -> Any:
        import faiss

        return faiss.index_factory(128, f"IVF{cells}_HNSW16,SQ8")


SYSTEMS = {"bitprint": Bitprint, "orb-faiss": OrbFaiss, "orb-quick": OrbQuick, "sift-faiss": SiftFaiss}
