// The call tree. A node is a run of stacks in one array, and its children are made only when they
// are asked for, so the work follows what is on the screen and not the size of the profile.

import { frameNames, isDifference, stacks } from './data.js';
import { addStack, selection } from './selection.js';
import { derived, state } from './state.js';

/** @import { Amount, Selection } from './selection.js' */

export const ROOT_FRAME = -1;

export class TreeNode {
  /**
   * @param {number} frame
   * @param {TreeNode | null} parent
   */
  constructor(frame, parent) {
    this.frame = frame;
    this.parent = parent;
    /** @type {number} */
    this.row = parent ? parent.row + 1 : 0;
    /** Where its stacks are in the tree's `order`. */
    this.first = 0;
    this.end = 0;
    this.now = 0;
    this.old = 0;
    /** @type {TreeNode[] | null} */
    this.children = null;
  }

  get name() {
    return this.frame === ROOT_FRAME ? 'all' : frameNames[this.frame];
  }

  /** The nodes from the root's child down to this one. */
  path() {
    const nodes = [];
    for (let node = /** @type {TreeNode} */ (this); node.parent; node = node.parent) nodes.push(node);
    return nodes.reverse();
  }
}

class Tree {
  /**
   * @param {Selection} selected
   * @param {boolean} inverted
   */
  constructor({ weights, members, total }, inverted) {
    this.weights = weights;
    this.inverted = inverted;
    this.order = members.slice();
    this.root = Object.assign(new TreeNode(ROOT_FRAME, null), total, { end: members.length });
    /** Scratch space for split(): a child's number by frame, and by place in `order`. */
    this.childByFrame = new Int32Array(frameNames.length).fill(-1);
    this.childByPlace = new Int32Array(members.length);
  }

  /**
   * Siblings are in order of name, which keeps them in place as the selection changes. The
   * inverted graph answers "what is hottest", so there the heaviest comes first.
   * @param {TreeNode} node
   */
  childrenOf(node) {
    node.children ??= this.split(node).sort(
      (a, b) => (this.inverted ? b.now + b.old - (a.now + a.old) : 0) || a.frame - b.frame,
    );
    return node.children;
  }

  /**
   * Groups a node's stacks by their next frame.
   * @param {TreeNode} node
   */
  split(node) {
    const { order, weights, inverted, childByFrame, childByPlace } = this;
    const { frames, starts } = stacks;
    /** @type {TreeNode[]} */
    const children = [];
    for (let place = node.first; place < node.end; place++) {
      const stack = order[place];
      if (starts[stack + 1] - starts[stack] <= node.row) {
        childByPlace[place] = -1;
        continue;
      }
      const frame = frames[inverted ? starts[stack + 1] - 1 - node.row : starts[stack] + node.row];
      if (childByFrame[frame] < 0) childByFrame[frame] = children.push(new TreeNode(frame, node)) - 1;
      const child = children[(childByPlace[place] = childByFrame[frame])];
      child.end++;
      addStack(child, stack, weights[stack]);
    }
    for (const child of children) childByFrame[child.frame] = -1;
    this.regroup(node, children);
    return children;
  }

  /**
   * The second half of a counting sort: each child's `end` holds its count of stacks.
   * @param {TreeNode} node
   * @param {TreeNode[]} children
   */
  regroup(node, children) {
    let next = node.first;
    for (const child of children) {
      const count = child.end;
      child.first = child.end = next;
      next += count;
    }
    const before = this.order.slice(node.first, node.end);
    for (let i = 0; i < before.length; i++) {
      const child = this.childByPlace[node.first + i];
      this.order[child < 0 ? next++ : children[child].end++] = before[i];
    }
  }

  /** @param {TreeNode} node */
  stacksOf(node) {
    return this.order.subarray(node.first, node.end);
  }

  /**
   * The weight of the stacks that end at a node.
   * @param {TreeNode} node
   * @returns {Amount}
   */
  selfOf(node) {
    const amount = { now: 0, old: 0 };
    for (const stack of this.stacksOf(node))
      if (stacks.starts[stack + 1] - stacks.starts[stack] === node.row)
        addStack(amount, stack, this.weights[stack]);
    return amount;
  }

  /**
   * The node at a path, or as far along it as there is anything to see.
   * @param {string} path
   */
  follow(path) {
    let node = this.root;
    for (const name of path.split(';').slice(0, -1)) {
      const child = this.childrenOf(node).find((candidate) => candidate.name === name);
      if (!child || !widthOf(child)) break;
      node = child;
    }
    return node;
  }
}

/** @param {TreeNode} node */
export function pathOf(node) {
  return node.path().map(({ name }) => `${name};`).join('');
}

/**
 * By default a difference adds its sides, so that what vanished keeps a place.
 * @param {Amount} amount
 */
export function widthOf({ now, old }) {
  if (!isDifference || state.widths === 'new') return now;
  return state.widths === 'old' ? old : now + old;
}

const topDownTree = derived(() => [selection()], () => new Tree(selection(), false));
const invertedTree = derived(() => [selection()], () => new Tree(selection(), true));

export function tree() {
  return state.view === 'inverted' ? invertedTree() : topDownTree();
}

export const zoomedNode = derived(
  () => [tree(), state.zoom, state.widths],
  () => tree().follow(state.zoom),
);
