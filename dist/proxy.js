// Which proxy a URL goes through, by the same rules as in the binary.
'use strict';

const { exempts } = require('./no-proxy.js');
const { PermanentError } = require('./retry.js');

/**
 * @param {URL} url
 * @param {NodeJS.ProcessEnv} env
 * @returns {URL | undefined}
 */
function proxyFor(url, env) {
  const nameForScheme = url.protocol === 'https:' ? 'https_proxy' : 'http_proxy';
  const name = readVariable(env, nameForScheme) ? nameForScheme : 'all_proxy';
  const proxy = readVariable(env, name);
  if (!proxy || exempts(readVariable(env, 'no_proxy'), url)) return undefined;
  const address = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (!/^https?:/i.test(address) || !URL.canParse(address)) {
    // The value stays out of the message, since it may hold a password.
    throw new PermanentError(`${name} is not an http:// or https:// URL`);
  }
  return new URL(address);
}

/**
 * The lower-case name takes precedence over the upper-case one.
 * @param {NodeJS.ProcessEnv} env
 * @param {string} name
 */
function readVariable(env, name) {
  return env[name]?.trim() || env[name.toUpperCase()]?.trim() || '';
}

module.exports = { proxyFor };
