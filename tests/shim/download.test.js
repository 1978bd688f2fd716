'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');

const { download } = require('../../dist/download.js');
const { Job, PACKAGE, redirectTo, sendPackage, serve } = require('./harness.js');

const FAST_RETRIES = { attempts: 4, firstDelayMs: 1, stallMs: 60_000 };
const fetchFrom = (origin, policy) =>
  download(origin.url, PACKAGE.length, { ...FAST_RETRIES, ...policy });
const status = (code) => (response) => response.writeHead(code).end();
const sendPart = (response, then) => {
  response.writeHead(200, { 'content-length': PACKAGE.length }).write(PACKAGE.subarray(0, 9), then);
};

test('tries again after server errors and a cut body', async (t) => {
  const cut = (response) => sendPart(response, () => response.destroy());
  const origin = await serve(t, [status(503), status(429), cut, sendPackage]);
  assert.deepEqual(await fetchFrom(origin), PACKAGE);
});

test('gives up on a server that keeps failing', async (t) => {
  const origin = await serve(t, [status(500)]);
  await assert.rejects(fetchFrom(origin), /answered 500/);
  assert.equal(origin.requests.length, FAST_RETRIES.attempts);
});

test('asks only once for a missing file', async (t) => {
  const origin = await serve(t, [status(404)]);
  await assert.rejects(fetchFrom(origin), /answered 404/);
  assert.equal(origin.requests.length, 1);
});

for (const [when, answer] of Object.entries({ 'before it answers': () => {}, 'in mid-body': sendPart })) {
  test(`gives up on a server that stalls ${when}`, async (t) => {
    const origin = await serve(t, [answer]);
    await assert.rejects(fetchFrom(origin, { attempts: 1, stallMs: 200 }), /nothing arrived for 0.2 s/);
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
  await assert.rejects(fetchFrom(origin), /self-signed certificate/);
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
