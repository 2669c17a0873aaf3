// Builds the package for `npm pack`, `npm install` and an install from git.
import { buildPackage } from './lib/system.mjs'

// npm 10 runs this for `npm pack` in spite of --ignore-scripts.
if (process.env.npm_config_ignore_scripts !== 'true') {
  buildPackage({ ...process.env, MINIUM_PROFILE: 'release' })
}
