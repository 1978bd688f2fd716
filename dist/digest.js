// SHA-256, in lower-case hexadecimal.
'use strict';

const { createHash } = require('node:crypto');
const fs = require('node:fs');

/** @param {Buffer} bytes */
function digestOf(bytes) {
  return createHash('sha256').update(bytes).digest('hex');
}

/**
 * @param {string} file
 * @returns {string | undefined} nothing if the file cannot be read
 */
function digestOfFile(file) {
  try {
    return digestOf(fs.readFileSync(file));
  } catch {
    return undefined;
  }
}

module.exports = { digestOf, digestOfFile };
