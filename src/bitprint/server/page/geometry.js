// Outlines, which are lists of [x, y], and homographies, which are 3 x 3 lists of rows.

export function project(matrix, point) {
  const [x, y, w] = matrix.map(([a, b, c]) => a * point[0] + b * point[1] + c);
  return [x / w, y / w];
}

// From the photo to the square from (0, 0) to (1, 1), which the reference fills. Also its width over its height.
export function toReference({ homography, corners }) {
  const cross = (a, b) => [0, 1, 2].map((k) => a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3]);
  const columns = [0, 1, 2].map((k) => homography.map((row) => row[k]));
  const adjugate = [0, 1, 2].map((k) => cross(columns[(k + 1) % 3], columns[(k + 2) % 3]));
  const determinant = adjugate[0].reduce((sum, value, k) => sum + value * columns[0][k], 0);
  const size = [...project(adjugate, corners[2]), 1];
  return {
    matrix: adjugate.map((row, k) => row.map((value) => value / determinant / size[k])),
    aspect: size[0] / size[1],
  };
}

// The box around the part of an outline that is in the photo, in shares of the photo's sides.
export function boxOf(outline, size) {
  const [[left, right], [top, bottom]] = size.map((side, axis) => {
    const shares = outline.map((point) => Math.min(1, Math.max(0, point[axis] / side)));
    return [Math.min(...shares), Math.max(...shares)];
  });
  return { left, top, width: right - left, height: bottom - top };
}
