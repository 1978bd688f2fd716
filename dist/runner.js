// The Actions runner's interface: annotations, saved state, variables and the job's temporary folder.
'use strict';

const { randomUUID } = require('node:crypto');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

/**
 * Escapes line breaks, so that no part of `message` is read as another workflow command.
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
  const delimiter = randomUUID();
  if (file) fs.appendFileSync(file, `${name}<<${delimiter}\n${value}\n${delimiter}\n`);
}

/** A folder outside the workspace that lasts as long as the job. */
function jobFolder() {
  return process.env.RUNNER_TEMP || fs.mkdtempSync(path.join(os.tmpdir(), 'setup-cuda-'));
}

/**
 * A variable that holds a number of seconds, such as `30` or `30s`.
 * @param {string} name
 * @returns {number | undefined} nothing if it is unset or malformed, which the binary reports
 */
function secondsVariable(name) {
  const number = /^[\s"']*(\d*\.?\d+)s?[\s"']*$/.exec(process.env[name] ?? '');
  return number ? Number(number[1]) : undefined;
}

module.exports = { annotate, jobFolder, messageOf, saveState, secondsVariable };
