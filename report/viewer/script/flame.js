// The flame graph as a control: zooming, scrolling, the pointer and the keyboard's cursor. The
// canvas is only as large as its window, however deep the stacks are.

import { stacks } from './data.js';
import { clamp, find, prepareCanvas } from './dom.js';
import { ROW_HEIGHT, layOut, spanOf, visiblePart } from './layout.js';
import { paintBoxes } from './paint.js';
import { onChange, state, update } from './state.js';
import { hideTooltip, showStatus, showTooltip } from './tooltip.js';
import { pathOf, tree, widthOf, zoomedNode } from './tree.js';

/**
 * @import { Box, Span } from './layout.js'
 * @import { TreeNode } from './tree.js'
 */

const ZOOM_MS = 160;
const ROWS_AHEAD = 60;
const ANCESTORS_SHOWN = 3;

export const flameElement = find('#flame', HTMLElement);
const flameExtent = find('#flame-extent', HTMLElement);
const flameCanvas = find('#flame canvas', HTMLCanvasElement);
const cursorElement = find('#cursor', HTMLElement);

const flame = {
  /** @type {Box[][]} */
  rows: [],
  /** @type {Span} */
  span: { left: 0, width: 0 },
  /** @type {TreeNode | null} */
  zoomed: null,
  /** @type {TreeNode | null} the node that the pointer or the keyboard is on */
  cursor: null,
  animation: 0,
};

function drawFlame(scrollTop = flameElement.scrollTop) {
  const height = flameElement.clientHeight;
  const width = flameExtent.clientWidth;
  flame.rows = layOut(flame.span, width, Math.ceil((scrollTop + height) / ROW_HEIGHT) + ROWS_AHEAD);
  flameExtent.style.height = `${Math.max(height, flame.rows.length * ROW_HEIGHT + 8)}px`;
  if (scrollTop !== flameElement.scrollTop) flameElement.scrollTop = scrollTop;
  const top = flameElement.scrollTop;
  const shown = flame.rows.slice(Math.floor(top / ROW_HEIGHT), Math.ceil((top + height) / ROW_HEIGHT));
  paintBoxes(prepareCanvas(flameCanvas, width, height), shown.flat(), top, width);
}

/**
 * Slides to a span, so that the eye can follow a zoom.
 * @param {Span} to
 * @param {number} scrollTop
 */
function slideTo(to, scrollTop) {
  const from = flame.span;
  const fromTop = flameElement.scrollTop;
  const start = performance.now();
  const step = () => {
    const rest = (1 - Math.min(1, (performance.now() - start) / ZOOM_MS)) ** 3;
    flame.span = {
      left: to.left + (from.left - to.left) * rest,
      width: to.width + (from.width - to.width) * rest,
    };
    drawFlame(scrollTop + (fromTop - scrollTop) * rest);
    flame.animation = rest ? requestAnimationFrame(step) : 0;
  };
  step();
}

function showEmptiness() {
  const empty = find('#empty', HTMLElement);
  empty.hidden = widthOf(tree().root) > 0;
  empty.textContent = stacks.count
    ? 'Nothing was recorded in this selection.'
    : 'The profile is empty: nothing was recorded, or the filters left nothing.';
}

function renderFlame() {
  const previous = flame.zoomed;
  const zoomed = (flame.zoomed = zoomedNode());
  const sameTree = previous && (previous.path()[0]?.parent ?? previous) === tree().root;
  const scrollTop =
    previous?.row === zoomed.row && sameTree
      ? flameElement.scrollTop
      : Math.max(0, zoomed.row - ANCESTORS_SHOWN) * ROW_HEIGHT;
  cancelAnimationFrame(flame.animation);
  hideCursor();
  if (!sameTree || previous !== zoomed) flame.cursor = null;
  showEmptiness();
  if (sameTree && previous !== zoomed && !matchMedia('(prefers-reduced-motion)').matches) {
    slideTo(spanOf(zoomed), scrollTop);
  } else {
    flame.span = spanOf(zoomed);
    drawFlame(scrollTop);
  }
}

/** @param {TreeNode} node */
export function zoomTo(node) {
  update({ zoom: pathOf(node), function: node.parent ? node.name : state.function });
}

export function nodeAtCursor() {
  return flame.cursor ?? zoomedNode();
}

/**
 * @param {Box} box
 * @param {number} x where the tooltip goes, in the window
 * @param {number} y
 */
function showCursor(box, x, y) {
  const [node] = box.nodes;
  const { left, width } = visiblePart(box, flameExtent.clientWidth);
  flame.cursor = node;
  cursorElement.hidden = false;
  cursorElement.style.cssText =
    `left:${left}px;top:${node.row * ROW_HEIGHT}px;width:${Math.max(1, width - 1)}px;height:${ROW_HEIGHT - 1}px`;
  showTooltip(box, x, y);
  showStatus(box.nodes.length === 1 ? node : zoomedNode());
}

function hideCursor() {
  cursorElement.hidden = true;
  hideTooltip();
  showStatus(zoomedNode());
}

/**
 * Puts the keyboard's cursor on a node, and scrolls to it.
 * @param {TreeNode} node
 */
export function moveCursorTo(node) {
  const top = node.row * ROW_HEIGHT;
  const { scrollTop, clientHeight } = flameElement;
  cancelAnimationFrame(flame.animation);
  flame.span = spanOf(zoomedNode());
  drawFlame(clamp(scrollTop, top + 2 * ROW_HEIGHT - clientHeight, top));
  const scale = flameExtent.clientWidth / flame.span.width;
  const { left, width } = spanOf(node);
  const box = { nodes: [node], left: (left - flame.span.left) * scale, width: width * scale, narrow: false };
  const origin = flameExtent.getBoundingClientRect();
  showCursor(box, origin.left + Math.max(0, box.left), origin.top + top + 4);
}

/** @param {MouseEvent} event */
function boxAtPointer({ clientX, clientY }) {
  const origin = flameExtent.getBoundingClientRect();
  const x = clientX - origin.left;
  const row = flame.rows[Math.floor((clientY - origin.top) / ROW_HEIGHT)];
  return row?.find(({ left, width }) => x >= left && x < left + width);
}

/** @param {MouseEvent} event */
function followPointer(event) {
  const box = boxAtPointer(event);
  flameCanvas.style.cursor = box ? 'pointer' : '';
  if (box) showCursor(box, event.clientX, event.clientY);
  else hideCursor();
}

export function startFlame() {
  onChange(renderFlame);
  new ResizeObserver(() => drawFlame()).observe(flameElement);
  flameElement.addEventListener('scroll', () => drawFlame());
  flameElement.addEventListener('wheel', hideCursor, { passive: true });
  flameElement.addEventListener('blur', hideCursor);
  flameCanvas.addEventListener('mousemove', followPointer);
  flameCanvas.addEventListener('mouseleave', hideCursor);
  flameCanvas.addEventListener('click', (event) => {
    const nodes = boxAtPointer(event)?.nodes;
    const target = nodes && (nodes.length === 1 ? nodes[0] : nodes[0].parent);
    if (target) zoomTo(target);
  });
}
