// One GET, direct or through a proxy. Node's own proxy support is missing from early 24.x.
'use strict';

const { once } = require('node:events');
const http = require('node:http');
const https = require('node:https');
const { isIP } = require('node:net');
const tls = require('node:tls');

const { proxyFor } = require('./proxy.js');
const { StatusError } = require('./retry.js');

/**
 * @param {URL} url
 * @param {http.OutgoingHttpHeaders} extraHeaders
 * @param {AbortSignal} signal
 * @returns {Promise<http.IncomingMessage>}
 */
async function get(url, extraHeaders, signal) {
  const proxy = proxyFor(url, process.env);
  const headers = { host: url.host, 'user-agent': 'setup-cuda', ...extraHeaders };
  let request;
  if (!proxy) {
    request = send(url, { headers, signal, agent: false });
  } else if (url.protocol === 'http:') {
    request = sendToProxy(proxy, { path: url.href, signal }, headers);
  } else {
    const socket = await tunnel(proxy, url, signal);
    request = send(url, { headers, signal, createConnection: () => socket });
  }
  const [response] = await once(request, 'response');
  return response;
}

/**
 * A TLS connection to the host of `url`, which the proxy only relays.
 * @param {URL} proxy
 * @param {URL} url
 * @param {AbortSignal} signal
 */
async function tunnel(proxy, url, signal) {
  const authority = `${url.hostname}:${url.port || 443}`;
  const options = { method: 'CONNECT', path: authority, signal };
  const request = sendToProxy(proxy, options, { host: authority });
  const [response, socket] = await once(request, 'connect');
  if (response.statusCode !== 200) {
    socket.destroy();
    throw new StatusError(`the proxy ${proxy.host}`, response);
  }
  return tls.connect({ socket, host: bareHost(url), servername: serverName(url) });
}

/**
 * @param {URL} proxy
 * @param {http.RequestOptions} options
 * @param {http.OutgoingHttpHeaders} headers
 */
function sendToProxy(proxy, options, headers) {
  if (proxy.username) {
    const login = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`));
    headers = { ...headers, 'proxy-authorization': `Basic ${login.toString('base64')}` };
  }
  // Without this, Node would check an HTTPS proxy's certificate against the Host header.
  const servername = serverName(proxy);
  return send(new URL(proxy.origin), { ...options, headers, agent: false, servername });
}

/**
 * @param {URL} url
 * @param {https.RequestOptions} options
 */
function send(url, options) {
  const client = url.protocol === 'https:' ? https : http;
  const request = client.request(url, options);
  // An error during the body is emitted on both the request and the response. The caller handles
  // the response's; with no listener, the request's would crash the process.
  request.on('error', () => {});
  return request.end();
}

/**
 * The host name, without the brackets of an IPv6 address.
 * @param {URL} url
 */
function bareHost(url) {
  return url.hostname.replace(/^\[|\]$/g, '');
}

/**
 * The name to send as SNI, which must not be an IP address.
 * @param {URL} url
 */
function serverName(url) {
  return isIP(bareHost(url)) ? '' : url.hostname;
}

module.exports = { get };
