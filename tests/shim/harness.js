// A copy of the action in a temporary job, with a stand-in binary and loopback servers.
'use strict';

const { execFileSync, spawn } = require('node:child_process');
const { createHash } = require('node:crypto');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const https = require('node:https');
const os = require('node:os');
const path = require('node:path');
const { gzipSync } = require('node:zlib');

/** A program that runs `source` in Node. */
const script = (source) => Buffer.from(`#!${process.execPath}\n${source}\n`);

/** Reports how it was started, then ends as STAND_IN says. */
const STAND_IN = script(`
  const { STAND_IN = '0' } = process.env;
  if (STAND_IN === 'trap') for (const name of ['SIGINT', 'SIGTERM']) {
    process.on(name, () => { console.log('got ' + name); process.exit(7); });
  }
  const [, file, ...args] = process.argv;
  console.log('ran ' + JSON.stringify({ file, args, version: process.env['INPUT_CUDA-VERSION'] }));
  if (STAND_IN === 'trap' || STAND_IN === 'wait') setTimeout(() => {}, 120000);
  else if (STAND_IN === 'die') process.kill(process.pid, 'SIGKILL');
  else process.exitCode = Number(STAND_IN);
`);
const PACKAGE = gzipSync(STAND_IN);
const SHA256 = createHash('sha256').update(STAND_IN).digest('hex');

/** A reserved name that resolves nowhere: only the tests' proxies ever see it. */
const PROXIED_HOST = 'releases.invalid';

class Job {
  constructor(t) {
    this.dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'shim test-')));
    t.after(() => fs.rmSync(this.dir, { recursive: true }));
    fs.cpSync(path.join(__dirname, '../../dist'), this.path('action/dist'), { recursive: true });
    for (const folder of ['tools', 'temp', 'workspace', 'bin']) fs.mkdirSync(this.path(folder));
    this.setRelease(null);
  }

  path(name) {
    return path.join(this.dir, name);
  }

  writeProgram(name, bytes = STAND_IN) {
    fs.writeFileSync(this.path(name), bytes, { mode: 0o755 });
    return this.path(name);
  }

  setRelease(release, format = 1) {
    fs.writeFileSync(this.path('action/dist/release.json'), JSON.stringify({ format, release }));
  }

  /** Pins the stand-in, to be found at `url`. */
  pin(url, platform = `${process.platform}-${process.arch}`) {
    const binaries = { [platform]: { url, size: STAND_IN.length, sha256: SHA256 } };
    this.setRelease({ version: '1.2.3', binaries });
  }

  /** Runs an entry point, after the words of `wrapper`. It gets `signal` once the stand-in has started. */
  async run(entry, env = {}, { signal, wrapper = [], ...options } = {}) {
    const [program, ...args] = [...wrapper, process.execPath, this.path(`action/dist/${entry}.js`)];
    const child = spawn(program, args, {
      cwd: this.path('workspace'),
      stdio: ['ignore', 'pipe', 'inherit'],
      env: {
        PATH: this.path('bin'),
        RUNNER_TOOL_CACHE: this.path('tools'),
        RUNNER_TEMP: this.path('temp'),
        GITHUB_STATE: this.path('temp/state'),
        ...env,
      },
      ...options,
    });
    let output = '';
    child.stdout.on('data', (chunk) => {
      output += chunk;
      if (signal && !child.killed && /^ran /m.test(output)) child.kill(signal);
    });
    const [code] = await once(child, 'close');
    return { code, output, ran: JSON.parse(/^ran (.*)/m.exec(output)?.[1] ?? 'null') };
  }

  /** The variables that the runner would give the post step. */
  state() {
    const records = fs.readFileSync(this.path('temp/state'), 'utf8').matchAll(/^(\w+)<<(.+)\n([^]*?)\n\2$/gm);
    return Object.fromEntries([...records].map(([, name, , value]) => [`STATE_${name}`, value]));
  }

  /** A self-signed certificate for `names`, and the variables that make the shim trust it. */
  certificate(names = `IP:127.0.0.1,DNS:${PROXIED_HOST}`) {
    const key = this.path('key.pem');
    const cert = this.path('cert.pem');
    const request = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test'.split(' ');
    const files = ['-keyout', key, '-out', cert];
    execFileSync('openssl', [...request, '-addext', `subjectAltName=${names}`, ...files], { stdio: 'pipe' });
    return {
      tls: { key: fs.readFileSync(key), cert: fs.readFileSync(cert) },
      trust: { NODE_EXTRA_CA_CERTS: cert },
    };
  }
}

const sendPackage = (response) => response.end(PACKAGE);
const redirectTo = (location) => (response) => response.writeHead(302, { location }).end();

/** A loopback server that gives `answers` in turn, and the last one from then on. */
async function serve(t, answers = [sendPackage], tls = undefined) {
  const requests = [];
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on('request', (request, response) => {
    const answer = answers[requests.length] ?? answers.at(-1);
    requests.push(request);
    answer(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { server, requests, port, url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}` };
}

module.exports = { Job, PACKAGE, PROXIED_HOST, SHA256, STAND_IN, redirectTo, script, sendPackage, serve };
