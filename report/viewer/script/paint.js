// Draws the boxes of the flame graph.

import { colourOf } from './colours.js';
import { isDifference } from './data.js';
import { styleValue } from './dom.js';
import { formatChange, formatShare, qualifierEnds } from './format.js';
import { chosenFrame } from './functions.js';
import { ROW_HEIGHT, visiblePart } from './layout.js';
import { matches } from './search.js';
import { tree, zoomedNode } from './tree.js';

/**
 * @import { Box } from './layout.js'
 * @import { TreeNode } from './tree.js'
 */

const LABEL_INSET = 5;
const LEAST_LABEL_WIDTH = 18;

/**
 * The most telling part of a name that fits: its qualifiers go first, then its end.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 */
function fitName(context, name, room) {
  const fits = (/** @type {string} */ text) =>
    text.length * 2 < room && context.measureText(text).width <= room;
  let text = name;
  for (const start of qualifierEnds(name)) {
    text = name.slice(start);
    if (fits(text)) return text;
  }
  let [low, high] = [0, Math.min(text.length, Math.ceil(room / 2))];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (fits(`${text.slice(0, middle)}…`)) low = middle;
    else high = middle - 1;
  }
  return low > 1 ? `${text.slice(0, low)}…` : '';
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {TreeNode} node
 * @param {number} left
 * @param {number} top
 * @param {number} width
 */
function paintLabel(context, node, left, top, width) {
  const room = width - 2 * LABEL_INSET + 2;
  const name = fitName(context, node.name, room);
  const baseline = top + ROW_HEIGHT - 5;
  context.fillText(name, left + LABEL_INSET, baseline);
  if (name !== node.name || room < 90) return;
  const figure = isDifference ? formatChange(node.now - node.old) : formatShare(node.now, tree().root.now);
  const figureWidth = context.measureText(figure).width;
  if (context.measureText(name).width + figureWidth + 16 > room) return;
  context.globalAlpha *= 0.62;
  context.fillText(figure, left + width - LABEL_INSET - figureWidth, baseline);
}

/**
 * A run of narrow frames stands for all that is below it too.
 * @param {Box} box
 * @param {NonNullable<ReturnType<typeof matches>>} found
 */
function holdsMatch({ nodes, narrow }, found) {
  if (!narrow) return Boolean(found.frames[nodes[0].frame]);
  const { order } = tree();
  return nodes.some(({ first, end, row }) => {
    for (let place = first; place < end; place++) if (found.reach[order[place]] >= row) return true;
    return false;
  });
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Box[]} boxes
 * @param {number} scrollTop
 * @param {number} screenWidth
 */
export function paintBoxes(context, boxes, scrollTop, screenWidth) {
  const [ink, fadedInk, matchColour, narrowColour] =
    ['--frame-ink', '--ink', '--match', '--narrow'].map(styleValue);
  const found = matches();
  const zoomedRow = zoomedNode().row;
  context.font = `12px ${styleValue('--font')}`;
  context.strokeStyle = fadedInk;
  context.lineWidth = 1.5;

  for (const box of boxes) {
    const [node] = box.nodes;
    const { left, width } = visiblePart(box, screenWidth);
    const top = node.row * ROW_HEIGHT - scrollTop;
    const matched = found && holdsMatch(box, found);
    const faded = found ? !matched : node.row < zoomedRow;

    context.globalAlpha = faded ? 0.33 : 1;
    if (matched && (box.narrow || !isDifference)) context.fillStyle = matchColour;
    else context.fillStyle = box.narrow ? narrowColour : colourOf(node.frame, node);
    if (width < 4) {
      context.fillRect(left, top, width > 2 ? width - 0.5 : width, ROW_HEIGHT - 1);
    } else {
      context.beginPath();
      context.roundRect(left, top, width - 1, ROW_HEIGHT - 1, 2.5);
      context.fill();
    }
    if (box.narrow) continue;

    context.globalAlpha = faded ? 0.75 : 1;
    if (node.parent && node.frame === chosenFrame() && node.row > zoomedRow)
      context.strokeRect(left + 0.75, top + 0.75, Math.max(0.1, width - 2.5), ROW_HEIGHT - 2.5);
    context.fillStyle = faded ? fadedInk : ink;
    if (width - 2 * LABEL_INSET >= LEAST_LABEL_WIDTH) paintLabel(context, node, left, top, width);
  }
}
