// The steps of both actions. They only find and start the binary, which does the work.
'use strict';

const path = require('node:path');

const { build } = require('./cargo.js');
const { run } = require('./child.js');
const { digestOfFile } = require('./digest.js');
const { readRelease, releasedBinary } = require('./release.js');
const { annotate, messageOf, saveState } = require('./runner.js');

/**
 * The runner reads this file from its own disk. When the job runs in a pod that shares no volume
 * with the runner, only the action's folder is on both.
 */
const MATCHER = path.join(__dirname, 'matcher.json');

/** @param {'main' | 'compat'} action */
async function install(action) {
  try {
    const binary = await chooseBinary();
    saveState('shim_binary', binary.file);
    saveState('shim_sha256', binary.sha256);
    process.exitCode = await run(binary.file, ['action', action, MATCHER]);
  } catch (error) {
    annotate('error', messageOf(error));
    process.exitCode = 1;
  }
}

/** Saves to the cache and releases the toolkit's lease. A failure here never fails the job. */
async function post() {
  if (!process.env.STATE_pending) return;
  const file = process.env.STATE_shim_binary;
  const sha256 = process.env.STATE_shim_sha256;
  try {
    if (!file || !sha256 || digestOfFile(file) !== sha256) {
      throw new Error(`a later step changed or removed ${file ?? 'the binary'}`);
    }
    const code = await run(file, ['action', 'post']);
    if (code !== 0) throw new Error(`setup-cuda exited with code ${code}`);
  } catch (error) {
    annotate('warning', `CUDA was not saved to the cache: ${messageOf(error)}`);
  }
}

/** @returns {Promise<import('./binary-cache.js').Binary>} */
async function chooseBinary() {
  const override = process.env.SETUP_CUDA_BINARY;
  if (!override) {
    const release = readRelease();
    return release ? releasedBinary(release) : build();
  }
  const file = path.resolve(override);
  const sha256 = digestOfFile(file);
  if (!sha256) throw new Error(`cannot read ${file}: correct SETUP_CUDA_BINARY or unset it`);
  return { file, sha256 };
}

module.exports = { install, post };
