// Builds the binary from the action's own sources, for a commit that pins no release.
'use strict';

const fs = require('node:fs');
const path = require('node:path');

const binaryCache = require('./binary-cache.js');
const { run } = require('./child.js');
const { jobFolder } = require('./runner.js');

/** Build scripts must not see inputs, tokens, or the files that control later steps. */
const HIDDEN_VARIABLES = /^(INPUT_|STATE_|ACTIONS_|GITHUB_|GH_|SETUP_CUDA_)/i;

async function build() {
  const folder = jobFolder();
  const defaultTarget = path.join(folder, 'setup-cuda', 'target');
  const target = path.resolve(process.env.CARGO_TARGET_DIR || defaultTarget);
  const options = { cwd: path.dirname(__dirname), env: cargoEnvironment(target) };

  console.log('::group::Build setup-cuda, since this commit pins no release');
  const code = await run('cargo', ['build', '--release', '--locked'], options)
    .catch(explainMissingCargo)
    .finally(() => console.log('::endgroup::'));
  if (code !== 0) {
    throw new Error(
      `cargo exited with code ${code} while building setup-cuda: ` +
        'see its output above, or use a released version of the action',
    );
  }
  const built = path.join(target, 'release', binaryCache.FILE_NAME);
  return binaryCache.store([folder], fs.readFileSync(built));
}

/** @param {string} target the folder to build in */
function cargoEnvironment(target) {
  const visible = Object.entries(process.env).filter(([name]) => !HIDDEN_VARIABLES.test(name));
  const env = Object.fromEntries(visible);
  env.CARGO_TARGET_DIR = target;
  // The job may cross-compile, but this binary must run on the runner.
  delete env.CARGO_BUILD_TARGET;
  // An earlier use of the action changes these, which would make cargo rebuild many crates.
  delete env.PKG_CONFIG_PATH;
  delete env.CPATH;
  return env;
}

/**
 * @param {NodeJS.ErrnoException} error
 * @returns {never}
 */
function explainMissingCargo(error) {
  if (error.code !== 'ENOENT') throw error;
  throw new Error(
    'this commit of setup-cuda pins no release, and cargo is not on PATH to build one: ' +
      'install Rust in an earlier step, use a released version, or set SETUP_CUDA_BINARY',
  );
}

module.exports = { build };
