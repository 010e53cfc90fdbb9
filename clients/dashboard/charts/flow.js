// A field's direction, as arrows or as streamlines. Everything here is in pixels.
import { strokeLine } from "./plane.js";

/** @import { Point, Surface } from "./plane.js" */
/** @typedef {(point: Point) => Point | null} Direction a unit vector, or null where the field is not known */
/** @typedef {Map<number, Point>} Owners for each cell, the seed of the streamline that crosses it */

const ARROW_SPACING = 21;
const CELL = 3;
const CELLS_IN_ROW = 10_000;
const CLEARANCE = { seed: 4, line: 1 }; // cells
const STRIDE = 2;
const SHORTEST_LINE = 12; // strides
const HEAD = { length: 6, halfWidth: 2.5 };

/** @param {Point} from @param {Point} direction @param {number} distance @returns {Point} */
function along([x, y], [dx, dy], distance) {
  return [x + distance * dx, y + distance * dy];
}

/** @param {CanvasRenderingContext2D} pen @param {Point} tip @param {Point} direction */
function drawHead(pen, tip, direction, size = 1) {
  const base = along(tip, direction, -HEAD.length * size);
  pen.beginPath();
  pen.moveTo(...tip);
  for (const side of [-1, 1]) pen.lineTo(...along(base, [-direction[1], direction[0]], side * HEAD.halfWidth * size));
  pen.fill();
}

/** The centres of square cells. @param {Surface} surface @param {number} spacing */
function lattice({ width, height }, spacing) {
  /** @type {Point[]} */
  const points = [];
  for (let y = spacing / 2; y < height; y += spacing)
    for (let x = spacing / 2; x < width; x += spacing) points.push([x, y]);
  return points;
}

/** @param {Surface} surface @param {Direction} directionAt @param {(point: Point) => number} strengthAt from 0 to 1 */
export function drawArrows(surface, directionAt, strengthAt) {
  for (const point of lattice(surface, ARROW_SPACING)) {
    const direction = directionAt(point);
    if (!direction) continue;
    const strength = strengthAt(point);
    const reach = ARROW_SPACING * (0.14 + 0.34 * strength);
    strokeLine(surface.pen, [along(point, direction, -reach), along(point, direction, reach - 2)]);
    drawHead(surface.pen, along(point, direction, reach), direction, 0.6 + 0.5 * strength);
  }
}

/** @param {Point} point */
function cellOf([x, y]) {
  return Math.floor(y / CELL) * CELLS_IN_ROW + Math.floor(x / CELL);
}

/**
 * Whether another line passes within `reach` cells.
 * @param {Owners} owners
 * @param {number} cell
 * @param {number} reach
 * @param {Point} seed
 */
function isCrowded(owners, cell, reach, seed) {
  for (let down = -reach; down <= reach; down++)
    for (let across = -reach; across <= reach; across++)
      if ((owners.get(cell + down * CELLS_IN_ROW + across) ?? seed) !== seed) return true;
  return false;
}

/**
 * Follows the field by midpoint steps until it ends, turns back at a sink, closes on itself or nears another line.
 * @param {Direction} directionAt
 * @param {Point} seed
 * @param {number} stride negative to go upstream
 * @param {Owners} owners
 */
function follow(directionAt, seed, stride, owners) {
  const line = [];
  for (let point = seed, stridesInCell = 0; stridesInCell < 2 * CELL; stridesInCell++) {
    const first = directionAt(point);
    const middle = first && directionAt(along(point, first, stride / 2));
    if (!first || !middle || first[0] * middle[0] + first[1] * middle[1] < 0.5) break;
    const next = along(point, middle, stride);
    const cell = cellOf(next);
    if (cell !== cellOf(point)) {
      if (owners.has(cell) || isCrowded(owners, cell, CLEARANCE.line, seed)) break;
      owners.set(cell, seed);
      stridesInCell = 0;
    }
    line.push((point = next));
  }
  return line;
}

/**
 * Evenly spaced, after Jobard and Lefer: a line starts well clear of the others.
 * @param {Surface} surface
 * @param {Direction} directionAt
 */
export function drawStreamlines(surface, directionAt) {
  /** @type {Owners} */
  const owners = new Map();
  for (const seed of lattice(surface, 2 * CELL)) {
    if (!directionAt(seed) || isCrowded(owners, cellOf(seed), CLEARANCE.seed, seed)) continue;
    owners.set(cellOf(seed), seed);
    const upstream = follow(directionAt, seed, -STRIDE, owners).reverse();
    const line = [...upstream, seed, ...follow(directionAt, seed, STRIDE, owners)];
    const middle = line[line.length >> 1];
    const direction = directionAt(middle);
    if (line.length < SHORTEST_LINE || !direction) {
      for (const point of line) owners.delete(cellOf(point));
      continue;
    }
    strokeLine(surface.pen, line);
    drawHead(surface.pen, along(middle, direction, HEAD.length / 2), direction);
  }
}
