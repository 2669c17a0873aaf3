// npm run fuzz -- [PARSER...] [--seconds N]
import { mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { root, run } from './lib/system.mjs'
import { rustEnv, withCargoFuzz } from './toolchain.mjs'

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seconds: { type: 'string', default: '600' } },
})
const source = readFileSync(join(root, 'fuzz/src/targets.rs'), 'utf8')
const all = [...source.matchAll(/name: "(\w+)"/g)].map(([, name = '']) => name)
const env = withCargoFuzz(await rustEnv())
const work = join(env.CARGO_TARGET_DIR ?? '', 'fuzz')

for (const parser of positionals.length > 0 ? positionals : all) {
  const corpus = join(work, 'corpus', parser)
  mkdirSync(corpus, { recursive: true })
  // Sanitizers need nightly Rust. Overflow checks and debug assertions are on.
  const build = [
    'fuzz',
    'run',
    '--sanitizer',
    'none',
    '--debug-assertions',
    '--target-dir',
    work,
    'parsers',
    corpus,
  ]
  const limits = [
    `-max_total_time=${values.seconds}`,
    '-timeout=20',
    '-max_len=2048',
    '-print_final_stats=1',
    '-verbosity=0',
  ]
  console.log(`Fuzzing ${parser}`)
  run('cargo', [...build, '--', ...limits, `-artifact_prefix=${work}/${parser}-`], {
    ...env,
    PARSER: parser,
    CORPUS: corpus,
  })
}
