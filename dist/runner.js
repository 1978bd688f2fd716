// What the shim says to the Actions runner, and the folder that the runner lends it.
'use strict';

const { randomUUID } = require('node:crypto');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

/**
 * Stays on one line, so that no part of `message` is read as a command of its own.
 * @param {'error' | 'warning'} level
 * @param {string} message
 */
function annotate(level, message) {
  console.log(`::${level}::${message.replace(/[%\r\n]/g, encodeURIComponent)}`);
}

/** @param {unknown} error */
function messageOf(error) {
  // Node reports failed connections to several addresses as one error with no message.
  if (error instanceof AggregateError) return error.errors.join(', ');
  return error instanceof Error ? error.message : String(error);
}

/**
 * The post step receives it as `STATE_<name>`.
 * @param {string} name
 * @param {string} value
 */
function saveState(name, value) {
  const file = process.env.GITHUB_STATE;
  const end = randomUUID();
  if (file) fs.appendFileSync(file, `${name}<<${end}\n${value}\n${end}\n`);
}

/** A folder outside the workspace that lasts as long as the job. */
function jobFolder() {
  return process.env.RUNNER_TEMP || fs.mkdtempSync(path.join(os.tmpdir(), 'setup-cuda-'));
}

module.exports = { annotate, jobFolder, messageOf, saveState };
