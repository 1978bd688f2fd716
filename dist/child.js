// Runs a child process that shares the shim's streams and receives its signals.
'use strict';

const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { constants } = require('node:os');

const WINDOWS = process.platform === 'win32';
/** @type {NodeJS.Signals[]} */
const SIGNALS = WINDOWS ? ['SIGINT', 'SIGBREAK'] : ['SIGINT', 'SIGTERM', 'SIGHUP'];

/**
 * Uses no shell, since dash drops variables with a hyphen, such as `INPUT_CUDA-VERSION`.
 * @param {string} program
 * @param {string[]} args
 * @param {{cwd?: string, env?: NodeJS.ProcessEnv}} [options]
 * @returns {Promise<number>} the exit code, or 128 plus the number of a forwarded signal
 */
async function run(program, args, options) {
  let cancelled = false;
  /** @param {NodeJS.Signals} signal */
  const forward = (signal) => {
    cancelled = true;
    // A Windows console signals the child itself, and kill() would cut its clean-up short.
    if (!WINDOWS) child.kill(signal);
  };
  for (const signal of SIGNALS) process.on(signal, forward);
  const child = spawn(program, args, { ...options, stdio: 'inherit' });
  try {
    const exit = await once(child, 'exit');
    const [code, signal] = /** @type {[number | null, NodeJS.Signals]} */ (exit);
    if (code !== null) return code;
    if (cancelled) return 128 + constants.signals[signal];
    const hint = signal === 'SIGKILL' ? ': check whether the machine ran out of memory' : '';
    throw new Error(`${program} was ended by ${signal}${hint}`);
  } finally {
    for (const signal of SIGNALS) process.off(signal, forward);
  }
}

module.exports = { run };
