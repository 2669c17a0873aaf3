// One contender on one workload, in a process of its own. Each message from the parent is a number of
// milliseconds to run for, and the answer is the rate. Its first message says whether it can run the workload.
import assert from 'node:assert/strict'
import { contenders } from './contenders.mjs'
import { workloads } from './workloads.mjs'

const PIPELINE_DEPTH = 100
const MAX_BATCH = 2000
/** A batch grows until it takes this long, so that reading the clock costs nothing that counts. */
const BATCH_MS = 5

const [contenderName, workloadName] = process.argv.slice(2)
const contender = contenders[contenderName]
const workload = workloads.find(({ name }) => name === workloadName)
assert(workload)
process.on('disconnect', () => process.exit())

const { fill, run, expected, stored } = workload.plan()
const db = /** @type {import('./workloads.mjs').Commands} */ (await contender.open(workload.durability))

/** @type {Record<typeof contender.style, (first: number, replies: unknown[]) => void | Promise<void>>} */
const STYLES = {
  sync(first, replies) {
    for (let i = 0; i < replies.length; i++) replies[i] = run(db, first + i)
  },
  async awaited(first, replies) {
    for (let i = 0; i < replies.length; i++) replies[i] = await run(db, first + i)
  },
  async pipeline(first, replies) {
    for (let start = 0; start < replies.length; start += PIPELINE_DEPTH) {
      const pipeline = db.pipeline()
      for (let i = 0; i < PIPELINE_DEPTH; i++) run(pipeline, first + start + i)
      const outcomes = await pipeline.exec()
      for (let i = 0; i < PIPELINE_DEPTH; i++) replies[start + i] = outcomes[i][0] ?? outcomes[i][1]
    }
  },
}

let done = 0
let batch = contender.style === 'pipeline' ? PIPELINE_DEPTH : 1

/**
 * Every reply is checked, outside the timed part. Clients differ on whether a score is a number or text.
 * @param {number} budgetMs
 */
async function measure(budgetMs) {
  const before = done
  let elapsed = 0
  while (elapsed < budgetMs) {
    const replies = new Array(batch)
    const start = performance.now()
    await STYLES[contender.style](done, replies)
    const took = performance.now() - start
    elapsed += took
    for (const reply of replies) assert.equal(String(reply), String(expected(done++)))
    if (took < BATCH_MS && batch * 2 <= MAX_BATCH) batch *= 2
  }
  if (stored) assert.equal(await db.get(stored[0]), stored[1])
  return ((done - before) / elapsed) * 1000
}

let isAble = true
try {
  await Promise.all(fill.splice(0).map(async ([command, ...args]) => db[command](...args)))
  await measure(1)
} catch (error) {
  if (!contender.imitates) throw error
  isAble = false
}
process.on('message', async (budgetMs) => process.send?.(await measure(Number(budgetMs))))
process.send?.(isAble)
