// node work.js SECONDS: calls between JavaScript, builtins, regular expressions and C++.
'use strict';

const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));

function* words(count) {
  for (let i = 0; i < count; i++) yield `word${(i * 7919) % 1000}`;
}

function step() {
  const sorted = [...words(500)].sort((a, b) => a.localeCompare(b));
  const text = JSON.stringify(sorted).replace(/(\d)\1/g, (pair) => pair.length);
  try {
    JSON.parse(text.slice(1));
  } catch {
    return fibonacci(18) + new Set(sorted).size + Buffer.from(text).toString('hex').length;
  }
}

for (const end = Date.now() + 1000 * process.argv[2]; Date.now() < end; ) step();
