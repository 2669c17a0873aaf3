// One contender, in a process of its own. A workload's name from the parent prepares that workload, and the answer is
// whether it can run it. A number runs it for so many milliseconds, and the answer is the rate.
import assert from 'node:assert/strict'
import { closeBrowsers, contenders } from './contenders.mjs'
import { workloads } from './workloads.mjs'

process.on('disconnect', () => closeBrowsers().finally(() => process.exit()))

/** @type {import('./runner.mjs').Measure | undefined} */
let measure

/** @param {unknown} message */
async function answer(message) {
  if (typeof message === 'number') return measure?.(message)
  const workload = workloads.find(({ name }) => name === message)
  assert(workload)
  measure = await contenders[process.argv[2]].start(workload)
  return measure !== undefined
}

process.on('message', async (message) => process.send?.(await answer(message)))
process.send?.('started')
