// npm run fuzz -- [PARSER...] [--seconds N] [--seed N]
import { randomInt } from 'node:crypto'
import { copyFileSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { scratchDir } from './lib/servers.mjs'
import { buildPackage, root, run, ScriptError } from './lib/system.mjs'
import { rustEnv, withCargoFuzz } from './toolchain.mjs'

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seconds: { type: 'string', default: '600' },
    seed: { type: 'string', default: String(randomInt(1, 2 ** 31)) },
    'no-build': { type: 'boolean', default: false },
  },
})
const source = readFileSync(join(root, 'fuzz/src/targets.rs'), 'utf8')
const inRust = [...source.matchAll(/name: "([\w-]+)"/g)].map(([, name = '']) => name)
const inTypeScript = ['rest', 'replies']
const all = [...inRust, ...inTypeScript]

/** @param {string} parser */
async function fuzzRust(parser) {
  const env = withCargoFuzz(await rustEnv())
  const work = join(env.CARGO_TARGET_DIR ?? '', 'fuzz')
  const corpus = join(work, 'corpus', parser)
  mkdirSync(corpus, { recursive: true })
  // Sanitizers need nightly Rust. Overflow checks and debug assertions are on.
  const build = ['fuzz', 'run', '--sanitizer', 'none', '--debug-assertions', '--target-dir', work]
  const limits = [
    `-max_total_time=${values.seconds}`,
    `-seed=${values.seed}`,
    '-timeout=20',
    '-max_len=2048',
    '-print_final_stats=1',
    '-verbosity=0',
  ]
  run('cargo', [...build, 'parsers', corpus, '--', ...limits, `-artifact_prefix=${work}/${parser}-`], {
    ...env,
    PARSER: parser,
    CORPUS: corpus,
  })
}

/** @param {string} parser */
async function fuzzTypeScript(parser) {
  if (!values['no-build']) buildPackage({ MINIUM_PROFILE: 'quick', ...process.env })
  // Imported only now, because the build installs what they need.
  const { buildSync } = await import('esbuild')
  const { builtModules } = await import('./build/wasm.mjs')
  const work = scratchDir()
  copyFileSync(join(root, 'pkg/dist/minium.wasm'), join(work, 'minium.wasm'))
  buildSync({
    absWorkingDir: root,
    entryPoints: ['fuzz/edge/main.ts'],
    outfile: join(work, 'main.mjs'),
    bundle: true,
    format: 'esm',
    platform: 'node',
    external: ['ws'],
    alias: { ...builtModules('minium'), 'built:loader': './pkg/src/loaders/file.ts' },
  })
  run(process.execPath, [join(work, 'main.mjs'), parser, values.seconds, values.seed])
}

for (const parser of positionals.length > 0 ? positionals : all) {
  if (!all.includes(parser)) throw new ScriptError(`The parsers are: ${all.join(', ')}`)
  console.log(`Fuzzing ${parser} from seed ${values.seed}`)
  await (inRust.includes(parser) ? fuzzRust : fuzzTypeScript)(parser)
}
