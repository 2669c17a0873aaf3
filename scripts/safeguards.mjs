// npm run simulate:safeguards -- [SAFEGUARD...] [--runs N]
import { spawnSync } from 'node:child_process'
import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { safeguards } from '../tests/simulation/sync/safeguards.mjs'
import { scratchDir } from './lib/servers.mjs'
import { root, ScriptError } from './lib/system.mjs'
import { rustEnv } from './toolchain.mjs'

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: 'string', default: '2000' } },
})
const env = { ...(await rustEnv()), RUNS: values.runs, SEED: '0', RUST_BACKTRACE: '0' }
// The checkout's own build must not be mistaken for that of a copy.
env.CARGO_TARGET_DIR = join(env.CARGO_TARGET_DIR, 'safeguards')

const copy = scratchDir()
const sources = ['Cargo.toml', 'Cargo.lock', 'build.rs', 'src', 'tests/engine', 'tests/simulation']
for (const path of sources) cpSync(join(root, path), join(copy, path), { recursive: true })

/**
 * @param {string} filter which of the simulation's tests to run
 * @param {{SEED?: string, RUNS?: string}} [seeds]
 * @returns {string | undefined} the first fault that it finds
 */
function simulate(filter, seeds) {
  const args = ['test', '--locked', '--test', 'simulation', '--', filter]
  const { status, stdout, stderr } = spawnSync('cargo', args, {
    cwd: copy,
    env: { ...env, ...seeds },
    encoding: 'utf8',
  })
  const fault = stdout.match(/^SEED=.{0,120}/m)?.[0]
  if (status !== 0 && !fault) throw new ScriptError(`The simulation did not run:\n${stdout}${stderr}`)
  return fault
}

const names = positionals.length > 0 ? positionals : Object.keys(safeguards)
const edits = names.map((name) => {
  if (!safeguards[name]) throw new ScriptError(`The safeguards are: ${Object.keys(safeguards).join(', ')}`)
  const [file, from, to] = safeguards[name]
  const source = readFileSync(join(copy, file), 'utf8')
  if (source.split(from).length !== 2) throw new ScriptError(`${name}: ${file} must have \`${from}\` once`)
  return { name, path: join(copy, file), source, edited: source.replace(from, () => to) }
})

const unnoticed = []
const noticed = []
for (const { name, path, source, edited } of edits) {
  writeFileSync(path, edited)
  const filter = name.startsWith('gateway') ? 'of_their_gateways' : 'to_their_server'
  const fault = simulate(filter)
  writeFileSync(path, source)
  console.log(`${name}: ${fault ?? 'NOT NOTICED'}`)
  if (fault) noticed.push({ filter, seed: fault.match(/\d+/)?.[0] })
  else unnoticed.push(name)
}
for (const { filter, seed } of noticed) {
  const fault = simulate(filter, { SEED: seed ?? '0', RUNS: '1' })
  if (fault) throw new ScriptError(`This fails with every safeguard in place: ${fault}`)
}
if (unnoticed.length > 0) throw new ScriptError(`The simulation passes without: ${unnoticed.join(', ')}`)
