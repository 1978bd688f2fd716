'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');
const { gzipSync } = require('node:zlib');

const { Job, SHA256, STAND_IN, sendPackage, serve } = require('./harness.js');

const NOBODY = 65534;
const notRoot = process.getuid() !== 0 && 'only root can act for another user';

async function releasedJob(t, answers) {
  const job = new Job(t);
  const origin = await serve(t, answers);
  job.pin(`${origin.url}/setup-cuda.gz`);
  return { job, requests: origin.requests };
}

test('downloads the binary once, and keeps it alone in a folder of the tool cache', async (t) => {
  const { job, requests } = await releasedJob(t);
  const first = await job.run('main');
  const second = await job.run('main');
  assert.deepEqual([first.code, second.code, requests.length], [0, 0, 1]);
  assert.equal(second.ran.file, first.ran.file);
  const folder = SHA256.slice(0, 16);
  const cached = fs.readdirSync(job.path('tools/setup-cuda/shim'), { recursive: true });
  assert.deepEqual(cached, [folder, `${folder}/setup-cuda`]);
});

const HOSTED = { RUNNER_ENVIRONMENT: 'github-hosted' };

test('on a hosted runner, the binary and the post step outlive the tool cache', async (t) => {
  const { job, requests } = await releasedJob(t);
  await job.run('main', HOSTED);
  const { ran } = await job.run('compat', HOSTED);
  assert.ok(ran.file.startsWith(job.path('temp')));
  assert.deepEqual([requests.length, fs.readdirSync(job.path('tools'))], [1, []]);

  fs.rmSync(job.path('tools'), { recursive: true });
  const post = await job.run('post', { ...HOSTED, ...job.state(), STATE_pending: '{}' });
  assert.deepEqual([post.code, post.ran.file, post.ran.args], [0, ran.file, ['action', 'post']]);
  assert.doesNotMatch(post.output, /::warning::/);
});

for (const [name, extra, downloads] of [
  ['copies a good binary', '', 1],
  ['does not copy a changed binary', '// changed', 2],
]) {
  test(`a hosted runner ${name} from the tool cache`, async (t) => {
    const { job, requests } = await releasedJob(t);
    const earlier = await job.run('main', { RUNNER_ENVIRONMENT: 'self-hosted' });
    assert.ok(earlier.ran.file.startsWith(job.path('tools')));
    fs.appendFileSync(earlier.ran.file, extra);
    const { ran } = await job.run('main', HOSTED);
    assert.ok(ran.file.startsWith(job.path('temp')));
    assert.deepEqual([fs.readFileSync(ran.file), requests.length], [STAND_IN, downloads]);
  });
}

for (const [name, body] of Object.entries({
  'a changed binary': gzipSync(STAND_IN.toString().replace('120000', '120001')),
  'a longer binary': gzipSync(`${STAND_IN}// more`),
  'a page that is not gzip': '<html>',
})) {
  test(`refuses ${name}`, async (t) => {
    const { job } = await releasedJob(t, [(response) => response.end(body)]);
    const { code, output, ran } = await job.run('main');
    assert.deepEqual([code, ran, fs.readdirSync(job.path('tools'))], [1, null, []]);
    assert.match(output, /^::error::.* is not the binary that this action pins/m);
    assert.equal(/^::error::.*web page/m.test(output), body === '<html>');
  });

  test(`downloads once more after ${name}`, async (t) => {
    const { job, requests } = await releasedJob(t, [(response) => response.end(body), sendPackage]);
    assert.equal((await job.run('main')).code, 0);
    assert.equal(requests[1].headers['cache-control'], 'no-cache');
  });
}

for (const [name, damage] of Object.entries({
  'was changed': (file) => fs.appendFileSync(file, 'console.log("changed")'),
  'is no longer executable': (file) => fs.chmodSync(file, 0o644),
})) {
  test(`replaces a cached binary that ${name}`, async (t) => {
    const { job, requests } = await releasedJob(t);
    damage((await job.run('main')).ran.file);
    const { code, ran } = await job.run('main');
    assert.deepEqual([code, requests.length], [0, 2]);
    assert.deepEqual(fs.readFileSync(ran.file), STAND_IN);
  });
}

test('jobs that start together all get the binary', async (t) => {
  const { job } = await releasedJob(t);
  for (const { code, ran } of await Promise.all([1, 2, 3].map(() => job.run('main')))) {
    assert.equal(code, 0);
    assert.ok(ran.file.startsWith(job.path('tools')));
  }
});

test("uses the job's folder when the tool cache cannot be written", async (t) => {
  const { job, requests } = await releasedJob(t);
  // A file in the way stops root too, which permissions would not.
  fs.writeFileSync(job.path('tools/setup-cuda'), '');
  await job.run('main');
  const { ran } = await job.run('main');
  assert.ok(ran.file.startsWith(job.path('temp')));
  assert.equal(requests.length, 1);
});

test("root leaves what it creates to the tool cache's owner", { skip: notRoot }, async (t) => {
  const { job } = await releasedJob(t);
  fs.chownSync(job.path('tools'), NOBODY, NOBODY);
  await job.run('main');
  const created = fs.readdirSync(job.path('tools'), { recursive: true });
  const owners = created.map((name) => fs.statSync(path.join(job.path('tools'), name)).uid);
  assert.deepEqual(owners, [NOBODY, NOBODY, NOBODY, NOBODY]);
});

test('root that may not change owners still gets the binary', { skip: notRoot }, async (t) => {
  const { job } = await releasedJob(t);
  for (const folder of ['tools', 'temp']) fs.chownSync(job.path(folder), NOBODY, NOBODY);
  const wrapper = ['/usr/bin/setpriv', '--bounding-set=-chown', '--inh-caps=-chown'];
  const { code, ran } = await job.run('main', {}, { wrapper });
  assert.equal(code, 0);
  assert.ok(ran.file.startsWith(job.path('tools')));
  assert.equal(fs.statSync(ran.file).uid, 0);
});

test('names the supported platforms on another one', async (t) => {
  const job = new Job(t);
  job.pin('unused', 'plan9-mips');
  const { code, output } = await job.run('main');
  assert.equal(code, 1);
  assert.match(output, /^::error::setup-cuda 1.2.3 is built for plan9-mips, not for /);
});

test('refuses a release.json of another format', async (t) => {
  const job = new Job(t);
  job.setRelease(null, 2);
  assert.match((await job.run('main')).output, /^::error::dist\/release.json has format 2/);
});

test('reads the committed release.json', () => {
  const release = require('../../dist/release.js').readRelease();
  assert.ok(release === null || Object.keys(release.binaries).length >= 3);
});
