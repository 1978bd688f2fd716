// The prebuilt binary that release.json pins. `cargo xtask release manifest` writes that file.
'use strict';

const fs = require('node:fs');
const path = require('node:path');
const { gunzipSync } = require('node:zlib');

const binaryCache = require('./binary-cache.js');
const { digestOf } = require('./digest.js');
const { download } = require('./download.js');
const { jobFolder, messageOf } = require('./runner.js');

/**
 * `url` is a gzip file; `size` and `sha256` describe the binary inside it.
 * @typedef {{url: string, size: number, sha256: string}} Pin
 * @typedef {{version: string, binaries: Record<string, Pin | undefined>}} Release
 */

const FORMAT = 1;
/** Room for gzip's framing, should a binary not shrink at all. */
const GZIP_OVERHEAD = 64 * 1024;

/** @returns {Release | null} */
function readRelease() {
  const text = fs.readFileSync(path.join(__dirname, 'release.json'), 'utf8');
  const { format, release } = JSON.parse(text);
  if (format !== FORMAT) {
    throw new Error(
      `dist/release.json has format ${format}, not ${FORMAT}: take dist/ from one commit`,
    );
  }
  return release;
}

/**
 * This machine's binary, verified whether it was downloaded now or earlier.
 * @param {Release} release
 */
async function releasedBinary({ version, binaries }) {
  const os = process.platform === 'win32' ? 'windows' : process.platform;
  const platform = `${os}-${process.arch}`;
  const pin = binaries[platform];
  if (!pin) {
    const supported = Object.keys(binaries).join(', ');
    throw new Error(
      `setup-cuda ${version} is built for ${supported}, not for ${platform}: ` +
        'skip this step there, or set SETUP_CUDA_BINARY to a build of your own',
    );
  }
  const toolCache = process.env.RUNNER_TOOL_CACHE ? [process.env.RUNNER_TOOL_CACHE] : [];
  // On a hosted runner, a later step may delete the tool cache to free disk.
  const isHosted = process.env.RUNNER_ENVIRONMENT === 'github-hosted';
  const roots = isHosted ? [jobFolder()] : [...toolCache, jobFolder()];
  const cached = binaryCache.find(roots, pin.sha256);
  if (cached) return cached;
  const elsewhere = isHosted && binaryCache.find(toolCache, pin.sha256);
  const bytes = elsewhere ? fs.readFileSync(elsewhere.file) : await fetchVerified(pin);
  return binaryCache.store(roots, bytes);
}

/**
 * Wrong bytes are downloaded once more, past any proxy's cache.
 * @param {Pin} pin
 */
async function fetchVerified(pin) {
  const maxBytes = pin.size + GZIP_OVERHEAD;
  const first = await download(pin.url, maxBytes);
  try {
    return unpackVerified(first, pin);
  } catch (error) {
    console.log(`Downloading setup-cuda again: ${messageOf(error)}`);
  }
  const second = await download(pin.url, maxBytes, { 'cache-control': 'no-cache' });
  try {
    return unpackVerified(second, pin);
  } catch (cause) {
    throw new Error(
      `${pin.url} is not the binary that this action pins: ${messageOf(cause)}\n` +
        'It was not run. Check whether a proxy alters downloads; if none does, report this.',
      { cause },
    );
  }
}

/**
 * @param {Buffer} packed
 * @param {Pin} pin
 */
function unpackVerified(packed, { size, sha256 }) {
  if (/^\s*<.*(html|<head)/is.test(packed.toString('utf8', 0, 256))) {
    throw new Error("it is a web page, such as a proxy's or a login form");
  }
  const bytes = gunzipSync(packed, { maxOutputLength: size });
  const actual = digestOf(bytes);
  if (actual !== sha256) throw new Error(`its SHA-256 is ${actual}, not ${sha256}`);
  return bytes;
}

module.exports = { readRelease, releasedBinary };
