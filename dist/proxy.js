// Which proxy a URL goes through, by the same rules as the runner's own downloads.
'use strict';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/**
 * @param {URL} url
 * @param {NodeJS.ProcessEnv} env
 * @returns {URL | undefined}
 */
function proxyFor(url, env) {
  const name = url.protocol === 'https:' ? 'https_proxy' : 'http_proxy';
  const proxy = readVariable(env, name);
  if (!proxy || LOOPBACK.test(url.hostname)) return undefined;
  if (matchesNoProxy(url, readVariable(env, 'no_proxy'))) return undefined;
  const address = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (!/^https?:/i.test(address) || !URL.canParse(address)) {
    // The value stays out of the message, since it may hold a password.
    throw new Error(`${name} is not an http:// or https:// URL`);
  }
  return new URL(address);
}

/**
 * The lower-case name takes precedence over the upper-case one.
 * @param {NodeJS.ProcessEnv} env
 * @param {string} name
 */
function readVariable(env, name) {
  return env[name] || env[name.toUpperCase()] || '';
}

/**
 * @param {URL} url
 * @param {string} noProxy domains, each with an optional port, or `*`
 */
function matchesNoProxy(url, noProxy) {
  const port = url.port || (url.protocol === 'https:' ? 443 : 80);
  // With a leading dot on both sides, a suffix can only match whole labels.
  const names = [`.${url.hostname}`, `.${url.hostname}:${port}`];
  const entries = noProxy.toLowerCase().split(/[\s,]+/).filter(Boolean);
  return entries.some((entry) => {
    const suffix = `.${entry.replace(/^\*?\./, '')}`;
    return entry === '*' || names.some((name) => name.endsWith(suffix));
  });
}

module.exports = { proxyFor };
