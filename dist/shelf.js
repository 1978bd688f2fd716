// Where binaries are kept: `<root>/setup-cuda/shim/<digest>/setup-cuda`.
// Each is alone in its folder, because it puts that folder on PATH.
'use strict';

const { randomUUID } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');

const { digestOf, digestOfFile } = require('./digest.js');
const { messageOf } = require('./runner.js');

/** @typedef {{file: string, sha256: string}} Binary */

const FILE_NAME = process.platform === 'win32' ? 'setup-cuda.exe' : 'setup-cuda';

/**
 * The first copy under `roots` that has this digest now and may be run.
 * @param {string[]} roots
 * @param {string} sha256
 * @returns {Binary | undefined}
 */
function find(roots, sha256) {
  const files = roots.map((root) => placeIn(root, sha256));
  const file = files.find((file) => isExecutable(file) && digestOfFile(file) === sha256);
  return file ? { file, sha256 } : undefined;
}

/**
 * Writes a binary under the first of `roots` that takes it.
 * @param {string[]} roots
 * @param {Buffer} bytes
 * @returns {Binary}
 */
function keep(roots, bytes) {
  const sha256 = digestOf(bytes);
  const failures = [];
  for (const root of roots) {
    const file = placeIn(root, sha256);
    try {
      writeAtomically(file, bytes);
      return { file, sha256 };
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  throw new Error(`cannot store setup-cuda (${failures.join('; ')}): make RUNNER_TEMP writable`);
}

/**
 * @param {string} root
 * @param {string} sha256
 */
function placeIn(root, sha256) {
  return path.resolve(root, 'setup-cuda', 'shim', sha256.slice(0, 16), FILE_NAME);
}

/** @param {string} file */
function isExecutable(file) {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {string} file
 * @param {Buffer} bytes
 */
function writeAtomically(file, bytes) {
  const folder = path.dirname(file);
  makeFolder(folder);
  const staged = `${folder}.${randomUUID()}`;
  try {
    fs.writeFileSync(staged, bytes, { mode: 0o755, flag: 'wx' });
    inheritOwner(staged);
    fs.renameSync(staged, file);
  } finally {
    fs.rmSync(staged, { force: true });
  }
}

/** @param {string} folder */
function makeFolder(folder) {
  const parent = path.dirname(folder);
  if (parent === folder || fs.existsSync(folder)) return;
  makeFolder(parent);
  // `recursive` only so that another job may get there first.
  fs.mkdirSync(folder, { recursive: true });
  inheritOwner(folder);
}

/**
 * A container job runs as root in the host's tool cache. What root kept for itself there would
 * lock the runner's own user out.
 * @param {string} entry
 */
function inheritOwner(entry) {
  if (process.getuid?.() !== 0) return;
  const { uid, gid } = fs.statSync(path.dirname(entry));
  if (uid !== 0) fs.lchownSync(entry, uid, gid);
}

module.exports = { FILE_NAME, find, keep };
