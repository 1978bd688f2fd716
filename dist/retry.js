// Decides whether and when to repeat a download that failed, by the same rules as the binary.
'use strict';

const { setTimeout: sleep } = require('node:timers/promises');

const { messageOf } = require('./runner.js');

/** The pause is this, doubled for each failure, less up to half at random. */
const BASE_BACKOFF_MS = 100;
const MAX_BACKOFF_DOUBLINGS = 6;
/** Node's codes for a certificate that cannot be trusted. */
const CERTIFICATE_CODES = /CERT|^UNABLE_TO_VERIFY_LEAF_SIGNATURE$/;

/** A failure that a retry would not fix. */
class PermanentError extends Error {}

/** An answer with an error status. */
class StatusError extends Error {
  /**
   * @param {string} who
   * @param {import('node:http').IncomingMessage} response
   */
  constructor(who, { statusCode = 0, headers }) {
    super(`${who} answered ${statusCode}`);
    this.status = statusCode;
    // The header holds either a number of seconds or a date.
    const asked = headers['retry-after'] ?? '';
    this.askedMs = (/^\d+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.now()) || 0;
  }
}

/**
 * Repeats `attempt` for about `retryMs`, while it fails in a way that may pass.
 * @template T
 * @param {() => Promise<T>} attempt
 * @param {number} retryMs
 * @returns {Promise<T>}
 */
async function withRetries(attempt, retryMs) {
  const start = performance.now();
  let wasDenied = false;
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      // A CDN's edge sometimes gives one 403.
      const isDenied = error instanceof StatusError && error.status === 403;
      const mayPass = isDenied ? !wasDenied : isTransient(error);
      wasDenied ||= isDenied;
      const pauseMs = pauseBeforeRetry(error, failures, performance.now() - start, retryMs);
      if (!mayPass || pauseMs === undefined) throw error;
      if (failures === 1) console.log(`Trying again to download setup-cuda: ${messageOf(error)}`);
      await sleep(pauseMs);
    }
  }
}

/** @param {unknown} error */
function isTransient(error) {
  if (error instanceof PermanentError) return false;
  if (error instanceof StatusError) return error.status >= 500 || [408, 429].includes(error.status);
  return !CERTIFICATE_CODES.test(/** @type {NodeJS.ErrnoException} */ (error).code ?? '');
}

/**
 * @param {unknown} error
 * @param {number} failures
 * @param {number} elapsedMs
 * @param {number} retryMs
 * @returns {number | undefined} nothing if the time is up
 */
function pauseBeforeRetry(error, failures, elapsedMs, retryMs) {
  const longest = BASE_BACKOFF_MS * 2 ** Math.min(failures, MAX_BACKOFF_DOUBLINGS);
  // The jobs of a matrix fail together, and should not all come back together.
  const backoffMs = longest * (0.5 + Math.random() / 2);
  if (error instanceof StatusError && error.askedMs > 0) {
    const pauseMs = Math.max(error.askedMs, backoffMs);
    // Rate limits are usually by the minute, so a whole one must fit.
    return elapsedMs + pauseMs <= retryMs * 1.5 ? pauseMs : undefined;
  }
  // One silence can outlast a short retry time, and still deserves a second attempt.
  const isFirst = failures === 1 && retryMs > 0;
  return isFirst || elapsedMs < retryMs ? backoffMs : undefined;
}

module.exports = { PermanentError, StatusError, withRetries };
