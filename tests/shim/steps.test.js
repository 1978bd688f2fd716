'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');

const { Job, SHA256 } = require('./harness.js');

function jobWithBinary(t) {
  const job = new Job(t);
  const binary = job.writeProgram('stand-in');
  const run = (entry, env, options) => job.run(entry, { SETUP_CUDA_BINARY: binary, ...env }, options);
  return { job, binary, run };
}

/** A job whose first step has run and left work for the post step. */
async function jobWithPendingWork(t) {
  const { job, binary, run } = jobWithBinary(t);
  await run('main');
  return { job, binary, post: (env) => job.run('post', { ...job.state(), STATE_pending: 'x', ...env }) };
}

for (const entry of ['main', 'compat']) {
  test(`${entry} starts the binary with its inputs and the matcher in the action's folder`, async (t) => {
    const { job, binary, run } = jobWithBinary(t);
    const { code, ran } = await run(entry, { 'INPUT_CUDA-VERSION': '12.6' });
    const matcher = job.path('action/dist/matcher.json');
    assert.deepEqual([code, ran], [0, { file: binary, args: ['action', entry, matcher], version: '12.6' }]);
    assert.ok(JSON.parse(fs.readFileSync(matcher, 'utf8')).problemMatcher.length > 0);
  });
}

test('passes on the exit code, and leaves the message to the binary', async (t) => {
  const { code, output } = await jobWithBinary(t).run('main', { STAND_IN: '2' });
  assert.equal(code, 2);
  assert.doesNotMatch(output, /::error::/);
});

for (const signal of ['SIGINT', 'SIGTERM']) {
  test(`passes on ${signal} and waits for the binary`, async (t) => {
    const { code, output } = await jobWithBinary(t).run('main', { STAND_IN: 'trap' }, { signal });
    assert.equal(code, 7);
    assert.match(output, new RegExp(`got ${signal}`));
  });
}

test('exits as a shell would when a signal that it passed on ends the binary', async (t) => {
  assert.equal((await jobWithBinary(t).run('main', { STAND_IN: 'wait' }, { signal: 'SIGTERM' })).code, 143);
});

test('explains a binary that was killed', async (t) => {
  const { code, output } = await jobWithBinary(t).run('main', { STAND_IN: 'die' });
  assert.equal(code, 1);
  assert.match(output, /^::error::.* was ended by SIGKILL/m);
});

test('an error is one escaped annotation', async (t) => {
  const job = new Job(t);
  const { code, output } = await job.run('main', { SETUP_CUDA_BINARY: job.path('5%\r\n::warning::x') });
  const file = job.path('5%25%0D%0A::warning::x');
  assert.deepEqual([code, output], [1, `::error::cannot read ${file}: correct SETUP_CUDA_BINARY or unset it\n`]);
});

test('post runs the binary that the first step ran', async (t) => {
  const { job, binary, post } = await jobWithPendingWork(t);
  assert.deepEqual(job.state(), { STATE_shim_binary: binary, STATE_shim_sha256: SHA256 });
  const { code, ran } = await post();
  assert.deepEqual([code, ran], [0, { file: binary, args: ['action', 'post'] }]);
});

test('post does nothing when nothing is pending', async (t) => {
  const { post } = await jobWithPendingWork(t);
  assert.deepEqual(await post({ STATE_pending: '' }), { code: 0, output: '', ran: null });
});

test('post warns of a changed binary and does not run it', async (t) => {
  const { binary, post } = await jobWithPendingWork(t);
  fs.appendFileSync(binary, '\n');
  const { code, output, ran } = await post();
  assert.deepEqual([code, ran], [0, null]);
  assert.match(output, /^::warning::.*changed or removed/);
});

test('a failure in post is a warning', async (t) => {
  const { post } = await jobWithPendingWork(t);
  const { code, output } = await post({ STAND_IN: '1' });
  assert.equal(code, 0);
  assert.match(output, /^::warning::.*exited with code 1/m);
});
