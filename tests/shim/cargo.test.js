'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { test } = require('node:test');

const { Job, script } = require('./harness.js');

/** Builds with a stand-in cargo, and tells how that was started. */
async function build(t, env) {
  const job = new Job(t);
  const source = `
    const fs = require('node:fs');
    const { env, argv } = process;
    fs.mkdirSync(env.CARGO_TARGET_DIR + '/release/deps', { recursive: true });
    const built = ${JSON.stringify(job.writeProgram('built'))};
    fs.copyFileSync(built, env.CARGO_TARGET_DIR + '/release/setup-cuda');
    console.log('cargo ' + JSON.stringify({ args: argv.slice(2), cwd: process.cwd(), env }));
  `;
  job.writeProgram('bin/cargo', script(source));
  const result = await job.run('main', env);
  return { job, ...result, cargo: JSON.parse(/^cargo (.*)/m.exec(result.output)[1]) };
}

test('builds outside the workspace when no release is pinned', async (t) => {
  const { job, code, ran, cargo } = await build(t);
  assert.equal(code, 0);
  assert.deepEqual([cargo.args, cargo.cwd], [['build', '--release', '--locked'], job.path('action')]);
  assert.equal(cargo.env.CARGO_TARGET_DIR, job.path('temp/setup-cuda/target'));
  assert.deepEqual(fs.readdirSync(path.dirname(ran.file)), ['setup-cuda']);
});

test('builds in CARGO_TARGET_DIR, which is relative to the workspace', async (t) => {
  const { job, code, cargo } = await build(t, { CARGO_TARGET_DIR: 'out' });
  assert.deepEqual([code, cargo.env.CARGO_TARGET_DIR], [0, job.path('workspace/out')]);
});

test('keeps inputs and tokens from cargo, but not from the binary', async (t) => {
  const tokens = ['ACTIONS_RUNTIME_TOKEN', 'GITHUB_TOKEN', 'GH_TOKEN', 'SETUP_CUDA_MIRROR_TOKEN'];
  const names = [...tokens, 'INPUT_CUDA-VERSION', 'CARGO_BUILD_TARGET', 'PKG_CONFIG_PATH', 'CARGO_HOME'];
  const { ran, cargo } = await build(t, Object.fromEntries(names.map((name) => [name, 'set'])));
  assert.deepEqual(names.filter((name) => name in cargo.env), ['CARGO_HOME']);
  assert.equal(ran.version, 'set');
});

test('says what to do when cargo is missing', async (t) => {
  const { code, output } = await new Job(t).run('main');
  assert.equal(code, 1);
  assert.match(output, /^::error::.*cargo is not on PATH.*install Rust/m);
});

test('reports a failed build outside the folded log', async (t) => {
  const job = new Job(t);
  job.writeProgram('bin/cargo', script('process.exit(101)'));
  const { code, output } = await job.run('main');
  assert.equal(code, 1);
  assert.match(output, /^::endgroup::\n::error::cargo exited with code 101/m);
});
