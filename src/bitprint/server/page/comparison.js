// An object and its candidates as pictures of one shape, with their differences marked.

import { $, element, polygon } from "./dom.js";
import { project, toReference } from "./geometry.js";

const CROP_SIDE = 1000; // CSS pixels at which a crop is laid out, before it is scaled to its box

// A box in the reference's proportions, with the places where the photo differs from the reference marked on it.
export function framed(match, picture) {
  const { matrix, aspect } = toReference(match);
  const marks = $("marks").content.firstElementChild.cloneNode();
  const onReference = (outline) => outline.map((point) => project(matrix, point));
  marks.append(...match.differences.map((outline) => polygon(onReference(outline), "difference")));
  const box = element("div.framed", picture, marks);
  box.style.setProperty("--aspect", aspect);
  return element("div.well", box);
}

// The browser straightens the photo's preview, so a crop needs no request.
export function crop({ preview, size }, match) {
  const [x, y, w] = toReference(match).matrix;
  const sheet = element("div.sheet");
  const image = element("img", { src: preview, alt: "The object, straightened", width: size[0], height: size[1] });
  const column = (k) => [CROP_SIDE * x[k], CROP_SIDE * y[k], 0, w[k]];
  image.style.transform = `matrix3d(${[...column(0), ...column(1), 0, 0, 1, 0, ...column(2)]})`;
  sheet.append(image);
  const made = framed(match, sheet);
  const fit = ({ width, height }) => (sheet.style.scale = `${width / CROP_SIDE} ${height / CROP_SIDE}`);
  new ResizeObserver(([entry]) => fit(entry.contentRect)).observe(made.firstChild);
  return made;
}
