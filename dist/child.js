// Runs a program in the shim's place.
'use strict';

const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { constants } = require('node:os');

const WINDOWS = process.platform === 'win32';
/** @type {NodeJS.Signals[]} */
const SIGNALS = WINDOWS ? ['SIGINT', 'SIGBREAK'] : ['SIGINT', 'SIGTERM', 'SIGHUP'];

/**
 * Uses no shell: dash would drop `INPUT_CUDA-VERSION` for its hyphen.
 * @param {string} program
 * @param {string[]} args
 * @param {{cwd?: string, env?: NodeJS.ProcessEnv}} [options]
 * @returns {Promise<number>} the exit code, or 128 plus the number of a signal that was passed on
 */
async function run(program, args, options) {
  let cancelled = false;
  /** @param {NodeJS.Signals} signal */
  const passOn = (signal) => {
    cancelled = true;
    // A Windows console signals the child itself, and kill() would cut its clean-up short.
    if (!WINDOWS) child.kill(signal);
  };
  for (const signal of SIGNALS) process.on(signal, passOn);
  const child = spawn(program, args, { ...options, stdio: 'inherit' });
  try {
    const [code, signal] = /** @type {[number | null, NodeJS.Signals]} */ (await once(child, 'exit'));
    if (code !== null) return code;
    if (cancelled) return 128 + constants.signals[signal];
    const hint = signal === 'SIGKILL' ? ': check whether the machine ran out of memory' : '';
    throw new Error(`${program} was ended by ${signal}${hint}`);
  } finally {
    for (const signal of SIGNALS) process.off(signal, passOn);
  }
}

module.exports = { run };
