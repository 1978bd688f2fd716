// Downloads one small file into memory, with redirects and retries.
'use strict';

const { setTimeout: sleep } = require('node:timers/promises');

const { get } = require('./request.js');
const { messageOf } = require('./runner.js');

const RETRY_POLICY = { attempts: 5, firstDelayMs: 500, stallMs: 30_000 };
const MAX_REDIRECTS = 10;
const MAX_RETRY_AFTER_MS = 60_000;

/** A failure that a retry would not fix. */
class PermanentError extends Error {}

/** A status that is worth a retry, perhaps after a delay that the server names. */
class RetryableStatusError extends Error {
  /** @param {import('node:http').IncomingMessage} response */
  constructor({ statusCode, headers }) {
    super(`the server answered ${statusCode}`);
    const seconds = Number(headers['retry-after']) || 0;
    this.retryAfterMs = Math.min(seconds * 1000, MAX_RETRY_AFTER_MS);
  }
}

/**
 * @param {string} url
 * @param {number} maxBytes
 * @returns {Promise<Buffer>}
 */
async function download(url, maxBytes, { attempts, firstDelayMs, stallMs } = RETRY_POLICY) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await downloadOnce(new URL(url), maxBytes, stallMs);
    } catch (cause) {
      if (cause instanceof PermanentError || attempt === attempts) {
        throw new Error(
          `cannot download ${url}: ${messageOf(cause)}\n` +
            'Check the network, https_proxy and NODE_EXTRA_CA_CERTS, ' +
            'or set SETUP_CUDA_BINARY to a copy.',
          { cause },
        );
      }
      const backoffMs = firstDelayMs * 2 ** (attempt - 1);
      const retryAfterMs = cause instanceof RetryableStatusError ? cause.retryAfterMs : 0;
      await sleep(Math.max(backoffMs, retryAfterMs));
    }
  }
}

/**
 * @param {URL} url
 * @param {number} maxBytes
 * @param {number} stallMs
 */
async function downloadOnce(url, maxBytes, stallMs) {
  const stall = new AbortController();
  const watchdog = setTimeout(() => stall.abort(), stallMs);
  try {
    const chunks = [];
    let size = 0;
    for await (const chunk of await getFollowingRedirects(url, stall.signal)) {
      watchdog.refresh();
      size += chunk.length;
      if (size > maxBytes) throw new PermanentError(`the server sent more than ${maxBytes} bytes`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    if (!stall.signal.aborted) throw error;
    throw new Error(`nothing arrived for ${stallMs / 1000} s`, { cause: error });
  } finally {
    clearTimeout(watchdog);
  }
}

/**
 * @param {URL} url
 * @param {AbortSignal} signal
 */
async function getFollowingRedirects(url, signal) {
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const response = await get(url, signal);
    const { statusCode: status = 0, headers } = response;
    if (status === 200) return response;
    response.destroy();
    if (status === 408 || status === 429 || status >= 500) throw new RetryableStatusError(response);
    if (status < 300 || status >= 400 || !headers.location) {
      throw new PermanentError(`the server answered ${status}`);
    }
    const next = new URL(headers.location, url);
    if (next.protocol !== 'https:' && next.protocol !== url.protocol) {
      throw new PermanentError(
        `it redirects from ${url.protocol}// to ${next.protocol}//${next.host}`,
      );
    }
    url = next;
  }
  throw new PermanentError(`it redirects more than ${MAX_REDIRECTS} times`);
}

module.exports = { download };
