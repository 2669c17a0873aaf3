// From the import to the first reply, in a fresh process.
import { execFileSync } from 'node:child_process'
import { root } from '../scripts/lib/system.mjs'
import { medianRates } from './rounds.mjs'
import { startTable } from './table.mjs'

const OPENERS = {
  Minium: "await (await import('minium')).open()",
  'ioredis-mock': "new (await import('ioredis-mock')).default()",
}

export const startWorkloads = [{ name: 'Start: import to first reply' }]

/** @type {(chosen: typeof startWorkloads, settings: {rounds: number}) => Promise<void>} */
export async function reportStart([workload], { rounds }) {
  const measurers = Object.entries(OPENERS).map(([name, opener]) => {
    const program = `const start = performance.now(); const db = ${opener}
      if (await db.incr('n') === 1) console.log(performance.now() - start); process.exit()`
    return [
      name,
      async () =>
        Number(execFileSync(process.execPath, ['--input-type=module', '-e', program], { cwd: root })),
    ]
  })
  const ratio = { title: 'Times as fast', of: 'ioredis-mock', against: ['Minium'] }
  startTable(
    Object.keys(OPENERS),
    [ratio],
    'Milliseconds',
  )(workload?.name ?? '', await medianRates(Object.fromEntries(measurers), rounds))
}
