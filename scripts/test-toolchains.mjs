// npm run test:toolchains: runs the packed tarball in the toolchains, and the build with the libraries, that are too heavy for `npm test`.
import { installNpmPackages } from './lib/install.mjs'
import { buildPackage, run, stage } from './lib/system.mjs'
import { findChromium, findNpmTools, findRuntime } from './toolchain.mjs'

/** Or these tools would report their use, and look for updates. */
const OFFLINE = { NEXT_TELEMETRY_DISABLED: '1', DENO_NO_UPDATE_CHECK: '1', DO_NOT_TRACK: '1' }

installNpmPackages()
await findChromium()
findNpmTools()
findNpmTools('tests/libraries/packages.json')
for (const program of /** @type {const} */ (['node', 'deno', 'bun'])) findRuntime(program)

await stage('Build', () => buildPackage(process.env))
await stage('Toolchains', () =>
  run(
    process.execPath,
    [
      '--test',
      '--test-reporter=spec',
      ...process.argv.slice(2),
      'tests/toolchains/all.mjs',
      'tests/libraries/all.mjs',
    ],
    { ...process.env, ...OFFLINE },
  ),
)
