// Runs one workload on one client and checks its replies, in Node or in a page.

/**
 * @import { Commands, Workload } from './workloads.mjs'
 * @typedef {'awaited' | 'sync' | 'pipeline'} Style how a client's commands are called
 * @typedef {(budgetMs: number) => Promise<number>} Measure gives operations a second
 */

/** Where a client has another, of the same store, that is to fill it. */
export const FILLER = Symbol('filler')

const PIPELINE_DEPTH = 100
const MAX_BATCH = 2000
/** A batch grows until it takes this long, so that reading the clock costs nothing that counts. */
const BATCH_MS = 5

/** Clients differ on whether a score is a number or text, and on the order of a hash's fields. */
const textOf = (/** @type {unknown} */ reply) =>
  String(reply?.constructor === Object ? Object.entries(reply).sort() : reply)

/** @type {(actual: unknown, expected: unknown) => void} */
function check(actual, expected) {
  if (textOf(actual) !== textOf(expected)) throw new Error(`Wrong reply: ${textOf(actual).slice(0, 200)}`)
}

/**
 * Empties the store and fills it. Resolves to undefined for a client that only `imitates` Redis and cannot run the workload.
 * @param {Workload} workload
 * @param {Commands} db
 * @param {{style: Style, imitates?: boolean}} traits
 * @returns {Promise<Measure | undefined>}
 */
export async function prepare(workload, db, { style, imitates }) {
  const { fill, setUp, run, view, expected, stored } = workload.plan()

  /** @type {Record<Style, (first: number, replies: unknown[]) => void | Promise<void>>} */
  const styles = {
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
  let batch = style === 'pipeline' ? PIPELINE_DEPTH : 1

  /** @type {Measure} Every reply is checked, outside the timed part. */
  async function measure(budgetMs) {
    const before = done
    let elapsed = 0
    while (elapsed < budgetMs) {
      const replies = new Array(batch)
      const start = performance.now()
      await styles[style](done, replies)
      const took = performance.now() - start
      elapsed += took
      for (const reply of replies) check(view ? view(reply) : reply, expected(done++))
      if (took < BATCH_MS && batch * 2 <= MAX_BATCH) batch *= 2
    }
    if (stored) check(await db.get(stored[0]), stored[1])
    return ((done - before) / elapsed) * 1000
  }

  try {
    /** @type {Commands} */
    const filler = Reflect.get(db, FILLER) ?? db
    await filler.flushall()
    await Promise.all(fill.splice(0).map(async ([command, ...args]) => filler[command](...args)))
    await setUp?.(filler)
    await measure(1)
    return measure
  } catch (error) {
    if (!imitates) throw error
  }
}
