// Downloads one small file into memory, with redirects and retries.
'use strict';

const { get } = require('./request.js');
const { PermanentError, StatusError, withRetries } = require('./retry.js');
const { messageOf, secondsVariable } = require('./runner.js');

/** @typedef {import('node:http').OutgoingHttpHeaders} Headers */

const MAX_REDIRECTS = 10;
/** At less, the download would take many minutes, and a new connection may do better. */
const USEFUL_BYTES_PER_SECOND = 10_000;

/**
 * @param {string} url
 * @param {number} maxBytes
 * @param {Headers} [headers]
 * @returns {Promise<Buffer>}
 */
async function download(url, maxBytes, headers = {}) {
  const retrySeconds = secondsVariable('SETUP_CUDA_RETRY_TIME') ?? 60;
  const idleSeconds = secondsVariable('SETUP_CUDA_TIMEOUT') || 30;
  try {
    const attempt = () => downloadOnce(new URL(url), maxBytes, headers, idleSeconds);
    return await withRetries(attempt, retrySeconds * 1000);
  } catch (cause) {
    throw new Error(
      `cannot download ${url}: ${messageOf(cause)}\n` +
        'Check the network, https_proxy and NODE_EXTRA_CA_CERTS, ' +
        'or set SETUP_CUDA_BINARY to a copy.',
      { cause },
    );
  }
}

/**
 * @param {URL} url
 * @param {number} maxBytes
 * @param {Headers} headers
 * @param {number} idleSeconds how long the server may send nothing, or nothing useful
 */
async function downloadOnce(url, maxBytes, headers, idleSeconds) {
  const stall = new AbortController();
  const watchdog = setTimeout(() => stall.abort(), idleSeconds * 1000);
  let recentBytes = 0;
  try {
    const chunks = [];
    let size = 0;
    for await (const chunk of await getFollowingRedirects(url, headers, stall.signal)) {
      recentBytes += chunk.length;
      if (recentBytes >= idleSeconds * USEFUL_BYTES_PER_SECOND) {
        watchdog.refresh();
        recentBytes = 0;
      }
      size += chunk.length;
      if (size > maxBytes) throw new PermanentError(`the server sent more than ${maxBytes} bytes`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    if (!stall.signal.aborted) throw error;
    throw new Error(`only ${recentBytes} bytes arrived in ${idleSeconds} s`, { cause: error });
  } finally {
    clearTimeout(watchdog);
  }
}

/**
 * @param {URL} url
 * @param {Headers} requestHeaders
 * @param {AbortSignal} signal
 */
async function getFollowingRedirects(url, requestHeaders, signal) {
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const response = await get(url, requestHeaders, signal);
    const { statusCode: status = 0, headers } = response;
    if (status === 200) return response;
    response.destroy();
    if (status < 300 || status >= 400 || !headers.location) {
      throw new StatusError('the server', response);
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
