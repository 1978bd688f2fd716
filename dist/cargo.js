// Builds the binary from the action's own sources, for a commit that pins no release.
'use strict';

const fs = require('node:fs');
const path = require('node:path');

const { run } = require('./child.js');
const { jobFolder } = require('./runner.js');
const shelf = require('./shelf.js');

/** Build scripts have no use for inputs, tokens, or the files that steer later steps. */
const WITHHELD = /^(INPUT_|STATE_|ACTIONS_|GITHUB_|GH_|SETUP_CUDA_)/i;

async function build() {
  const folder = jobFolder();
  const target = path.resolve(process.env.CARGO_TARGET_DIR || path.join(folder, 'setup-cuda', 'target'));
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !WITHHELD.test(name)));
  env.CARGO_TARGET_DIR = target;
  // The job may cross-compile, but this binary runs here.
  delete env.CARGO_BUILD_TARGET;
  // An earlier use of the action changes these, which would make cargo build much of it again.
  delete env.PKG_CONFIG_PATH;
  delete env.CPATH;

  console.log('::group::Build setup-cuda, since this commit pins no release');
  const code = await run('cargo', ['build', '--release', '--locked'], { cwd: path.dirname(__dirname), env })
    .catch(explainMissingCargo)
    .finally(() => console.log('::endgroup::'));
  if (code !== 0) {
    throw new Error(
      `cargo exited with code ${code} while building setup-cuda: ` +
        'see its output above, or use a released version of the action',
    );
  }
  return shelf.keep([folder], fs.readFileSync(path.join(target, 'release', shelf.FILE_NAME)));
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
