// One contender on one workload, in a process of its own. Each message from the parent is a number of
// milliseconds to run for, and the answer is the rate. Its first message says whether it can run the workload.
import assert from 'node:assert/strict'
import { closeBrowsers, contenders } from './contenders.mjs'
import { workloads } from './workloads.mjs'

const [contenderName, workloadName] = process.argv.slice(2)
const workload = workloads.find(({ name }) => name === workloadName)
assert(workload)
process.on('disconnect', () => closeBrowsers().finally(() => process.exit()))

const measure = await contenders[contenderName].start(workload)
process.on('message', async (budgetMs) => process.send?.(await measure?.(Number(budgetMs))))
process.send?.(measure !== undefined)
