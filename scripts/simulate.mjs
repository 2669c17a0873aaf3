// npm run simulate -- [FILTER] [--runs N] [--seed N]
import { parseArgs } from 'node:util'
import { run } from './lib/system.mjs'
import { rustEnv } from './toolchain.mjs'

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: 'string', default: '10000' }, seed: { type: 'string', default: '0' } },
})
const env = { ...(await rustEnv()), RUNS: values.runs, SEED: values.seed }
const target = ['--profile', 'quick', '--test', 'simulation']
run('cargo', ['test', '--locked', ...target, '--', '--nocapture', ...positionals], env)
