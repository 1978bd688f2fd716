// Downloads one small file into memory, through redirects and passing faults.
'use strict';

const { setTimeout: sleep } = require('node:timers/promises');

const { get } = require('./request.js');
const { messageOf } = require('./runner.js');

const PATIENCE = { attempts: 5, firstPauseMs: 500, stallMs: 30_000 };
const MAX_REDIRECTS = 10;
const MAX_RETRY_AFTER_MS = 60_000;

/** An answer that will be the same next time. */
class Refusal extends Error {}

/** An answer that asks for another try. */
class Busy extends Error {
  /** @param {import('node:http').IncomingMessage} response */
  constructor({ statusCode, headers }) {
    super(`the server answered ${statusCode}`);
    this.pauseMs = Math.min(Number(headers['retry-after']) * 1000 || 0, MAX_RETRY_AFTER_MS);
  }
}

/**
 * @param {string} url
 * @param {number} maxBytes
 * @returns {Promise<Buffer>}
 */
async function download(url, maxBytes, { attempts, firstPauseMs, stallMs } = PATIENCE) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await downloadOnce(new URL(url), maxBytes, stallMs);
    } catch (cause) {
      if (cause instanceof Refusal || attempt === attempts) {
        throw new Error(
          `cannot download ${url}: ${messageOf(cause)}\n` +
            'Check the network, https_proxy and NODE_EXTRA_CA_CERTS, or set SETUP_CUDA_BINARY to a copy.',
          { cause },
        );
      }
      await sleep(Math.max(firstPauseMs * 2 ** (attempt - 1), cause instanceof Busy ? cause.pauseMs : 0));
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
    for await (const chunk of await follow(url, stall.signal)) {
      watchdog.refresh();
      size += chunk.length;
      if (size > maxBytes) throw new Refusal(`the server sent more than ${maxBytes} bytes`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    throw stall.signal.aborted ? new Error(`nothing arrived for ${stallMs / 1000} s`) : error;
  } finally {
    clearTimeout(watchdog);
  }
}

/**
 * @param {URL} url
 * @param {AbortSignal} signal
 */
async function follow(url, signal) {
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const response = await get(url, signal);
    const { statusCode: status = 0, headers } = response;
    if (status === 200) return response;
    response.destroy();
    if (status === 408 || status === 429 || status >= 500) throw new Busy(response);
    if (status < 300 || status >= 400 || !headers.location) {
      throw new Refusal(`the server answered ${status}`);
    }
    const next = new URL(headers.location, url);
    if (next.protocol !== 'https:' && next.protocol !== url.protocol) {
      throw new Refusal(`it redirects from ${url.protocol}// to ${next.protocol}//${next.host}`);
    }
    url = next;
  }
  throw new Refusal(`it redirects more than ${MAX_REDIRECTS} times`);
}

module.exports = { download };
