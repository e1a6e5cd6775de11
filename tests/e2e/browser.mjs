// node browser.mjs FILE[#FRAGMENT] < STEPS: opens a page in Chromium and runs the steps, which are
// JavaScript with `page`, `assert` and the helpers below in scope. An error in the page, a dialog
// or a request for anything but the file itself fails the run.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';

const ROW_HEIGHT = 18;

const [file, fragment = ''] = process.argv[2].split('#');
const address = pathToFileURL(file).href;
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ['--disable-gpu'] });
const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, reducedMotion: 'reduce' });
const faults = [];
page.setDefaultTimeout(60000);
page.on('pageerror', (error) => faults.push(error.stack));
page.on('console', (message) => message.type() === 'error' && faults.push(message.text()));
page.on('request', (request) => request.url().startsWith(address) || faults.push(request.url()));
page.on('dialog', (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());

const helpers = {
  /** Waits until an element's text, with its spaces collapsed, is that or matches that. */
  async shows(selector, expected) {
    const deadline = Date.now() + 30000;
    for (;;) {
      const text = (await page.innerText(selector)).replace(/\s+/g, ' ').trim();
      if (expected instanceof RegExp ? expected.test(text) : text === expected) return;
      assert.ok(Date.now() < deadline, `${selector} shows "${text}", not ${expected}`);
      await page.waitForTimeout(20);
    }
  },

  /** The rows of a table, each as "name share share". */
  rows: (selector) =>
    page.$$eval(`${selector} tbody tr`, (rows) =>
      rows.map((row) => [...row.querySelectorAll('.label, b')].map((cell) => cell.textContent).join(' ')),
    ),

  /** The window's coordinates at a share of the graph's width, in a row counted from the root. */
  async at(share, row) {
    const { x, y, width } = await page.locator('#flame-extent').boundingBox();
    return [x + share * width, y + (row + 0.5) * ROW_HEIGHT];
  },

  /** The red, green, blue and alpha that are painted there, just above the labels. */
  colourAt: (share, row) =>
    page.$eval(
      '#flame canvas',
      (canvas, [x, y]) => [...canvas.getContext('2d').getImageData(x * canvas.width, y, 1, 1).data],
      [share, row * ROW_HEIGHT + 1],
    ),

  async press(...keys) {
    for (const key of keys) await page.keyboard.press(key);
  },
};

try {
  await page.goto(`${address}#${fragment}`);
  const AsyncFunction = (async () => {}).constructor;
  const steps = new AsyncFunction('page', 'assert', ...Object.keys(helpers), readFileSync(0, 'utf8'));
  await steps(page, assert, ...Object.values(helpers));
} finally {
  await browser.close();
  assert.deepEqual(faults, []);
}
