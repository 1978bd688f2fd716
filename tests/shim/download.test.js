'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');

const { download } = require('../../dist/download.js');
const { Job, PACKAGE, redirectTo, sendPackage, serve } = require('./harness.js');

function fetchFrom(origin, { retryTime = 60, timeout = 60 } = {}) {
  process.env.SETUP_CUDA_RETRY_TIME = retryTime;
  process.env.SETUP_CUDA_TIMEOUT = timeout;
  return download(origin.url, PACKAGE.length);
}

const status = (code, headers) => (response) => response.writeHead(code, headers).end();
const sendPart = (response, then) => {
  response.writeHead(200, { 'content-length': PACKAGE.length }).write(PACKAGE.subarray(0, 9), then);
};

test('tries again after server errors and a cut body', async (t) => {
  const cut = (response) => sendPart(response, () => response.destroy());
  const origin = await serve(t, [status(503), status(429), cut, sendPackage]);
  assert.deepEqual(await fetchFrom(origin), PACKAGE);
});

test('outlasts an outage, and says so once', async (t) => {
  const job = new Job(t);
  const reset = (response) => response.destroy();
  job.pin((await serve(t, [reset, ...Array(4).fill(status(503)), sendPackage])).url);
  const { code, output } = await job.run('main');
  assert.deepEqual([code, output.match(/^Trying again/gm).length], [0, 1]);
});

test('gives up once the retry time is over', async (t) => {
  const origin = await serve(t, [status(500)]);
  await assert.rejects(fetchFrom(origin, { retryTime: 0 }), /answered 500/);
  assert.equal(origin.requests.length, 1);
  await assert.rejects(fetchFrom(origin, { retryTime: '0.5s' }), /answered 500/);
  assert.ok(origin.requests.length > 2);
});

test('waits as long as it is asked to, within the retry time', async (t) => {
  const origin = await serve(t, [status(429, { 'retry-after': 1 }), sendPackage]);
  const start = Date.now();
  await fetchFrom(origin);
  assert.ok(Date.now() - start >= 990);

  const tomorrow = new Date(Date.now() + 86_400_000).toUTCString();
  const closed = await serve(t, [status(429, { 'retry-after': tomorrow }), sendPackage]);
  await assert.rejects(fetchFrom(closed), /answered 429/);
});

test('asks once more after a 403', async (t) => {
  assert.deepEqual(await fetchFrom(await serve(t, [status(403), sendPackage])), PACKAGE);
  await assert.rejects(fetchFrom(await serve(t, [status(403), status(403), sendPackage])), /403/);
});

test('leaves a connection that crawls', async (t) => {
  const crawl = (response) => {
    const timer = setInterval(() => response.write('x'), 100);
    response.on('close', () => clearInterval(timer));
  };
  assert.deepEqual(await fetchFrom(await serve(t, [crawl, sendPackage]), { timeout: 1 }), PACKAGE);
});

test('asks only once for a missing file', async (t) => {
  const origin = await serve(t, [status(404)]);
  await assert.rejects(fetchFrom(origin), /answered 404/);
  assert.equal(origin.requests.length, 1);
});

for (const [when, answer] of Object.entries({ 'before it answers': () => {}, 'in mid-body': sendPart })) {
  test(`gives up on a server that stalls ${when}`, async (t) => {
    const origin = await serve(t, [answer]);
    await assert.rejects(fetchFrom(origin, { retryTime: 0, timeout: 0.2 }), /bytes arrived in 0.2 s/);
  });
}

test('stops reading a body that is too long', async (t) => {
  const origin = await serve(t, [(response) => response.write(Buffer.alloc(PACKAGE.length + 1))]);
  await assert.rejects(fetchFrom(origin), /sent more than/);
});

test('follows redirects to another path and another server', async (t) => {
  const storage = await serve(t);
  const origin = await serve(t, [redirectTo('/moved'), redirectTo(`${storage.url}/blob?signed`)]);
  assert.deepEqual(await fetchFrom(origin), PACKAGE);
  assert.deepEqual([origin.requests[1].url, storage.requests[0].url], ['/moved', '/blob?signed']);
});

test('leaves a redirect loop', async (t) => {
  await assert.rejects(fetchFrom(await serve(t, [redirectTo('/')])), /redirects more than/);
});

test('downloads over HTTPS from a private authority', async (t) => {
  const job = new Job(t);
  const { tls, trust } = job.certificate();
  job.pin((await serve(t, [sendPackage], tls)).url);
  assert.equal((await job.run('main', trust)).code, 0);
});

test('refuses a certificate that it has no reason to trust', async (t) => {
  const origin = await serve(t, [sendPackage], new Job(t).certificate().tls);
  let connections = 0;
  origin.server.on('connection', () => connections++);
  await assert.rejects(fetchFrom(origin), /self-signed certificate/);
  assert.equal(connections, 1);
});

test('never follows HTTPS to HTTP', async (t) => {
  const job = new Job(t);
  const plain = await serve(t);
  const { tls, trust } = job.certificate();
  job.pin((await serve(t, [redirectTo(plain.url)], tls)).url);
  const { code, output } = await job.run('main', trust);
  assert.deepEqual([code, plain.requests.length], [1, 0]);
  assert.match(output, /redirects from https:\/\/ to http:/);
});
