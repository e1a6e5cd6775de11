// node speedscope.mjs FILE: opens the file in speedscope, has speedscope save what it understood,
// and prints that as folded stacks.
import { readFileSync } from 'node:fs';
import { chromium } from 'playwright-core';

const application = new URL('../node_modules/speedscope/dist/release/index.html', import.meta.url);

/** speedscope saves a profile as the moments at which frames open and close. */
function fold({ shared, profiles }) {
  const weights = new Map();
  for (const { events } of profiles) {
    const stack = [];
    let last = 0;
    for (const { type, frame, at } of events) {
      const names = stack.join(';');
      if (at > last && stack.length) weights.set(names, (weights.get(names) ?? 0) + at - last);
      last = at;
      if (type === 'O') stack.push(shared.frames[frame].name);
      else stack.pop();
    }
  }
  return [...weights].map(([names, weight]) => `${names} ${weight}\n`).join('');
}

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ['--enable-unsafe-swiftshader'],
});
try {
  const page = await browser.newPage();
  page.setDefaultTimeout(90000);
  page.on('dialog', (dialog) => {
    console.error(dialog.message());
    process.exit(1);
  });
  await page.goto(application.href);
  await page.setInputFiles('input[type=file]', process.argv[2]);
  const [download] = await Promise.all([page.waitForEvent('download'), page.click('text=Export')]);
  process.stdout.write(fold(JSON.parse(readFileSync(await download.path(), 'utf8'))));
} finally {
  await browser.close();
}
