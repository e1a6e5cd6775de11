// node receiver.mjs [ANSWER...]: stands in for Pyroscope, on a loopback port that it writes to the
// file `port`. The first requests get the ANSWERs in turn, and later ones 200. An answer is a status,
// or `hang` or `reset`; `3000:503` comes after that many milliseconds, and `503...` repeats for ever.
// `closed` finds a free port and exits. With cert.pem and key.pem present, it speaks TLS.
//
// Each request adds a line of JSON to `requests`, and each accepted profile is saved as got-N.pb.gz.
// What breaks the protocol or the server's default limits gets 400, and a line in `violations`.
import assert from 'node:assert/strict';
import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';

const answers = process.argv.slice(2);
let accepted = 0;

/** The values of one field of a protobuf message: numbers, or bytes. */
function field(message, wanted) {
  let at = 0;
  const varint = () => {
    let number = 0;
    for (let scale = 1; ; scale *= 128) {
      number += (message[at] & 127) * scale;
      if (!(message[at++] & 128)) return number;
    }
  };
  const values = [];
  while (at < message.length) {
    const tag = varint();
    const number = varint();
    const value = tag & 7 ? message.subarray(at, (at += number)) : number;
    if (tag >> 3 === wanted) values.push(value);
  }
  return values;
}

function checkProfile(profile) {
  assert.ok(profile.length <= 2e6, 'larger than the burst size');
  const strings = field(profile, 6).map((bytes) => new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  assert.equal(strings[0], '');
  const age = Date.now() - field(profile, 9)[0] / 1e6;
  assert.ok(age < 3600e3 && age > -600e3, 'too old, or from the future');
  const samples = field(profile, 2);
  assert.ok(samples.length <= 16000, 'too many samples');
  for (const sample of samples) {
    assert.ok(field(sample, 1)[0].filter((byte) => byte < 128).length <= 1000, 'too deep');
    for (const label of field(sample, 3)) {
      const [key, value] = [1, 2].map((number) => strings[field(label, number)[0]]);
      assert.match(`${key}=${value}`, /^(span_id=[0-9a-f]{16}|trace_id=[0-9a-f]{32})$/);
    }
  }
}

function decode(request, body) {
  assert.equal(`${request.method} ${request.url}`, 'POST /push.v1.PusherService/Push');
  assert.equal(request.headers['content-type'], 'application/json');
  const [{ labels, samples }] = JSON.parse(body).series;
  const named = Object.fromEntries(labels.map(({ name, value }) => [name, value]));
  assert.ok(named.__name__ && labels.length <= 30 && labels.length === Object.keys(named).length);
  const [{ ID: id, rawProfile }] = samples;
  assert.match(id, /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/);
  const gzipped = Buffer.from(rawProfile, 'base64');
  assert.equal(gzipped.toString('base64'), rawProfile);
  checkProfile(gunzipSync(gzipped));
  return { id, labels: named, gzipped };
}

async function answer(request, response) {
  const chunks = [];
  for await (const chunk of request) chunks.push(chunk);
  const planned = answers[0]?.endsWith('...') ? answers[0].slice(0, -3) : (answers.shift() ?? '200');
  const [status, delay = 0] = planned.split(':').reverse();
  const { id, labels, gzipped } = decode(request, Buffer.concat(chunks));
  appendFileSync('requests', `${JSON.stringify({ id, status, labels, headers: request.headers, ms: Date.now() })}\n`);
  await sleep(Number(delay));
  if (status === '200') writeFileSync(`got-${++accepted}.pb.gz`, gzipped);
  if (status === 'reset') request.socket.destroy();
  else if (status !== 'hang') {
    response.writeHead(Number(status), status === '429' ? { 'Retry-After': 1 } : {});
    // The kind of answer that would leak a secret, or steer a terminal, if it were shown as it is.
    response.end(status === '200' ? '{}' : `no\x1b[2J thanks ${request.headers.authorization}`);
  }
}

const handle = (request, response) =>
  answer(request, response).catch((error) => {
    appendFileSync('violations', `${error.stack}\n`);
    response.writeHead(400).end();
  });
const server = existsSync('cert.pem')
  ? https.createServer({ cert: readFileSync('cert.pem'), key: readFileSync('key.pem') }, handle)
  : http.createServer(handle);
server.listen(0, '127.0.0.1', () => {
  writeFileSync('port.new', String(server.address().port));
  if (answers[0] === 'closed') server.close();
  renameSync('port.new', 'port');
});
