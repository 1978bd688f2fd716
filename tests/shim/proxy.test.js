'use strict';

const assert = require('node:assert/strict');
const net = require('node:net');
const { pipeline } = require('node:stream');
const { test } = require('node:test');

const { proxyFor } = require('../../dist/proxy.js');
const { Job, PROXIED_HOST, sendPackage, serve } = require('./harness.js');

const LOGIN = `Basic ${btoa('user:p@ss')}`;
const withLogin = (proxy) => proxy.url.replace('//', '//user:p%40ss@');
const proxyHostFor = (url, env) => proxyFor(new URL(url), env)?.host;

/** A proxy that relays every CONNECT to `origin`, whatever host it names. */
async function relay(t, origin, tls) {
  const proxy = await serve(t, [], tls);
  proxy.server.on('connect', (request, client) => {
    proxy.requests.push(request);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(client, net.connect(origin.port, '127.0.0.1'), client, () => {});
  });
  return proxy;
}

test('chooses by scheme, lower case first', () => {
  const env = { https_proxy: 'lower:1', HTTPS_PROXY: 'upper:1', HTTP_PROXY: 'http://plain:2' };
  assert.equal(proxyHostFor('https://a.invalid', env), 'lower:1');
  assert.equal(proxyHostFor('http://a.invalid', env), 'plain:2');
  assert.equal(proxyHostFor('http://a.invalid', { https_proxy: 'lower:1' }), undefined);
});

test('all_proxy serves a scheme that has no proxy of its own', () => {
  const env = { http_proxy: 'plain:1', https_proxy: ' ', all_proxy: 'lower:2', ALL_PROXY: 'upper:2' };
  assert.equal(proxyHostFor('http://a.invalid', env), 'plain:1');
  assert.equal(proxyHostFor('https://a.invalid', env), 'lower:2');
  assert.equal(proxyHostFor('https://a.invalid', { ALL_PROXY: 'upper:2' }), 'upper:2');
  assert.equal(proxyHostFor('https://a.invalid', { ...env, no_proxy: 'a.invalid' }), undefined);
});

test('no_proxy follows the same cases as in the binary', () => {
  for (const [list, url, route] of require('../no_proxy.json')) {
    const env = { http_proxy: 'proxy', https_proxy: 'proxy', no_proxy: list };
    assert.equal(proxyHostFor(url, env) ?? 'direct', route, `${list} ${url}`);
  }
});

test('an unusable proxy is named without its password', () => {
  const env = { https_proxy: 'socks5://user:secret@proxy' };
  const message = 'https_proxy is not an http:// or https:// URL';
  assert.throws(() => proxyHostFor('https://a.invalid', env), { message });
});

test('hands an HTTP download to the proxy', async (t) => {
  const job = new Job(t);
  const proxy = await serve(t);
  job.pin(`http://${PROXIED_HOST}/a.gz`);
  assert.equal((await job.run('main', { http_proxy: withLogin(proxy) })).code, 0);
  const [{ url, headers }] = proxy.requests;
  assert.deepEqual([url, headers['proxy-authorization']], [`http://${PROXIED_HOST}/a.gz`, LOGIN]);
});

for (const scheme of ['HTTP', 'HTTPS']) {
  test(`tunnels HTTPS through an ${scheme} proxy, which alone sees the login`, async (t) => {
    const job = new Job(t);
    const { tls, trust } = job.certificate();
    const origin = await serve(t, [sendPackage], tls);
    const proxy = await relay(t, origin, scheme === 'HTTPS' ? tls : undefined);
    job.pin(`https://${PROXIED_HOST}/a.gz`);
    assert.equal((await job.run('main', { ...trust, https_proxy: withLogin(proxy) })).code, 0);
    const [{ url, headers }] = proxy.requests;
    assert.deepEqual([url, headers['proxy-authorization']], [`${PROXIED_HOST}:443`, LOGIN]);
    assert.deepEqual(Object.keys(origin.requests[0].headers).sort(), ['connection', 'host', 'user-agent']);
  });
}

test("checks the origin's name inside a tunnel", async (t) => {
  const job = new Job(t);
  const { tls, trust } = job.certificate('IP:127.0.0.1');
  const proxy = await relay(t, await serve(t, [sendPackage], tls));
  job.pin(`https://${PROXIED_HOST}/a.gz`);
  const { code, output } = await job.run('main', { ...trust, https_proxy: proxy.url });
  assert.equal(code, 1);
  assert.match(output, /does not match certificate/);
});
