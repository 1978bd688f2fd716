// Stores binaries on disk by digest, as `<root>/setup-cuda/shim/<digest>/setup-cuda`.
// Each is alone in its folder, because the binary adds its own folder to PATH.
'use strict';

const { randomUUID } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');

const { digestOf, digestOfFile } = require('./digest.js');
const { messageOf } = require('./runner.js');

/** @typedef {{file: string, sha256: string}} Binary */

const FILE_NAME = process.platform === 'win32' ? 'setup-cuda.exe' : 'setup-cuda';
/** How many characters of the digest name a binary's folder. */
const FOLDER_NAME_LENGTH = 16;

/**
 * The first copy under `roots` that is executable and still has this digest.
 * @param {string[]} roots
 * @param {string} sha256
 * @returns {Binary | undefined}
 */
function find(roots, sha256) {
  for (const root of roots) {
    const file = pathIn(root, sha256);
    if (isExecutable(file) && digestOfFile(file) === sha256) return { file, sha256 };
  }
  return undefined;
}

/**
 * Writes a binary under the first of `roots` that is writable.
 * @param {string[]} roots
 * @param {Buffer} bytes
 * @returns {Binary}
 */
function store(roots, bytes) {
  const sha256 = digestOf(bytes);
  const failures = [];
  for (const root of roots) {
    const file = pathIn(root, sha256);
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
function pathIn(root, sha256) {
  return path.resolve(root, 'setup-cuda', 'shim', sha256.slice(0, FOLDER_NAME_LENGTH), FILE_NAME);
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
  // With `recursive`, it is no error if another job has just created the folder.
  fs.mkdirSync(folder, { recursive: true });
  inheritOwner(folder);
}

/**
 * Gives `entry` the owner of its folder. A container job runs as root in the host's tool cache,
 * and the runner's own user could not change or remove what root owned there.
 * @param {string} entry
 */
function inheritOwner(entry) {
  if (process.getuid?.() !== 0) return;
  const { uid, gid } = fs.statSync(path.dirname(entry));
  if (uid === 0) return;
  try {
    fs.lchownSync(entry, uid, gid);
  } catch {
    // Root may lack CAP_CHOWN, and some file systems have no owners. The binary still runs.
  }
}

module.exports = { FILE_NAME, find, store };
