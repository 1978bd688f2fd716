// Which URLs go past the proxy. src/fetch/no_proxy.rs has the same rule, and tests/no_proxy.json
// holds the cases for both.
'use strict';

const { BlockList, isIP } = require('node:net');

/** Like the runner, we use no proxy for loopback. */
const LOOPBACK = '127.0.0.0/8,::1';

/**
 * @param {string} noProxy
 * @param {URL} url
 */
function exempts(noProxy, url) {
  const host = bare(url.hostname);
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  for (const entry of `${LOOPBACK},${noProxy}`.toLowerCase().split(/[\s,;]+/)) {
    // A bare IPv6 address has colons, but no port.
    const [, pattern = entry, entryPort = port] = /^(\[.*\]|[^:]*):([^:]*)$/.exec(entry) ?? [];
    if (entryPort === port && matches(bare(pattern), host)) return true;
  }
  return host === 'localhost';
}

/**
 * Without the brackets of an IPv6 address, or the final dot of a name.
 * @param {string} host
 */
function bare(host) {
  return host.replace(/^\[|\]$|\.+$/g, '');
}

/**
 * @param {string} pattern
 * @param {string} host
 */
function matches(pattern, host) {
  const [, network = '', prefix] = /^([^/]*)(?:\/(\d+))?$/.exec(pattern) ?? [];
  if (isIP(network)) return isInNetwork(host, network, prefix);
  if (pattern.endsWith('*')) return host.startsWith(pattern.slice(0, -1));
  if (/^\*[^.]/.test(pattern)) return host.endsWith(pattern.slice(1));
  // With a leading dot on both sides, a suffix can only match whole labels.
  const domain = pattern.replace(/^[*.]+/, '');
  return !isIP(host) && domain !== '' && `.${host}`.endsWith(`.${domain}`);
}

/**
 * @param {string} host
 * @param {string} network
 * @param {string | undefined} prefix in bits; nothing for a single address
 */
function isInNetwork(host, network, prefix) {
  if (isIP(host) !== isIP(network)) return false;
  const family = isIP(network) === 4 ? 'ipv4' : 'ipv6';
  const addressBits = family === 'ipv4' ? 32 : 128;
  const prefixBits = Number(prefix ?? addressBits);
  if (prefixBits > addressBits) return false;
  const list = new BlockList();
  list.addSubnet(network, prefixBits, family);
  return list.check(host, family);
}

module.exports = { exempts };
