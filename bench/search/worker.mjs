// One contender in a process of its own. Each message from the parent names a job, and the answer is its result.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { longestStall } from '../stalls.mjs'
import { defineNouns, PAGE_CONTENDERS, TEXT_CONTENDERS } from './contenders.mjs'
import { checkTexts, nounsOf, TOP, textQueriesOf } from './nouns.mjs'
import { checkPages, measurerOf, pageQueriesOf, rowsOf } from './rows.mjs'
import * as vectors from './vectors.mjs'

/** V8 optimizes wasm on another thread, whose time would count as the queries'. */
const WARM_UP_MS = 1000

const [contender, size] = [process.argv[2], Number(process.argv[3])]

/** @type {Record<string, (budgetMs: number) => Promise<number>>} */
const measurers = {}

function processorMs() {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}

/** What the heap holds, and all of each wasm memory. A buffer is freed some time after its collection. */
async function bytesInUse() {
  for (let i = 0; i < 3; i++) await sleep(20, globalThis.gc?.())
  const { heapUsed, external } = process.memoryUsage()
  return heapUsed + external
}

/** @type {Record<string, (...args: any[]) => Promise<unknown>>} */
const jobs = {
  async pages() {
    const rows = rowsOf(size)
    const find = await (await PAGE_CONTENDERS[contender]())(rows)
    for (const orderBy of /** @type {const} */ (['created', 'updated'])) {
      const queries = pageQueriesOf(size, orderBy)
      await checkPages(rows, queries, find)
      measurers[orderBy] = measurerOf(queries, find, processorMs)
      await measurers[orderBy](WARM_UP_MS)
    }
  },

  async words() {
    const nouns = nounsOf(size)
    const find = await (await TEXT_CONTENDERS[contender]())(nouns)
    const results = []
    for (const length of [1, 2]) {
      const queries = textQueriesOf(nouns, length)
      results.push(...(await checkTexts(nouns, queries, find)))
      measurers[length] = measurerOf(queries, find, processorMs)
      await measurers[length](WARM_UP_MS)
    }
    return results
  },

  measure: (name, budgetMs) => measurers[name](budgetMs),

  /** The memory has the documents too, whether the contender copies them or keeps those that it is given. */
  async indexing() {
    // Before the contender loads, so that its engine and the memory that it starts with count.
    const empty = await bytesInUse()
    const build = await TEXT_CONTENDERS[contender]()
    const given = [nounsOf(size)]
    await bytesInUse()
    const [start, spent] = [performance.now(), processorMs()]
    const find = await build(given.pop() ?? [])
    assert.equal((await find('water')).length, TOP)
    const times = { ms: performance.now() - start, processorMs: processorMs() - spent }
    const bytes = (await bytesInUse()) - empty
    await find('water')
    return { ...times, bytes }
  },

  async stalls() {
    const [{ open }, nouns] = [await import('minium'), await defineNouns()]
    const options = /** @type {const} */ ({ dir: scratchDir(), durability: 'deferred' })
    let db = await open(options)
    const search = async () => assert.equal((await nouns(db).find({ text: 'water' })).items.length, 20)
    const given = [nounsOf(size)]
    /** @type {typeof longestStall} */
    const watch = (work) => bytesInUse().then(() => longestStall(work))

    await nouns(db).count()
    const put = await watch(() =>
      nouns(db)
        .put(given.pop() ?? [])
        .then(search),
    )
    await db.call('FT.DROPINDEX', nouns.index)
    const build = await watch(search)
    await db.close()
    const reopen = await watch(async () => {
      db = await open(options)
      await search()
    })
    await db.close()
    return { put, build, reopen }
  },

  trueNearest: async () => vectors.trueNearest(size),

  /** Building lasts until every vector is linked. */
  async vectors(truth) {
    const { notes, queries } = vectors.notesOf(size)
    const build = await vectors.VECTOR_CONTENDERS[contender]()
    const [start, spent] = [performance.now(), processorMs()]
    const { find, findIds } = await build(notes)
    const times = { ms: performance.now() - start, processorMs: processorMs() - spent }
    const recallAt = (/** @type {number | undefined} */ ef) =>
      vectors.recallOf(notes, queries, truth, find, ef)
    const { ef, recall } = await vectors.leastEfFor(recallAt)
    measurers.tuned = measurerOf(queries, (query) => find(query, ef), processorMs)
    measurers.ids = measurerOf(queries, (query) => findIds(query, ef), processorMs)
    measurers.untuned = measurerOf(queries, find, processorMs)
    return { ...times, ef, recall, untunedRecall: contender === 'Minium' ? await recallAt(undefined) : 0 }
  },

  async vectorStalls() {
    const [{ open }, notes] = [await import('minium'), await vectors.defineNotes()]
    const options = /** @type {const} */ ({ dir: scratchDir(), durability: 'deferred' })
    const given = vectors.notesOf(size)
    let db = await open(options)
    const near = { embedding: given.queries[0] }
    await notes(db).count()
    await vectors.unlinkedIn(db, notes.index)
    await bytesInUse()
    const put = await longestStall(async () => {
      await notes(db).put(given.notes.splice(0))
      await vectors.untilLinked(db, notes.index)
    })
    await db.close()
    await bytesInUse()
    const start = performance.now()
    const reopen = await longestStall(async () => {
      db = await open(options)
      assert.equal((await notes(db).find({ near })).items.length, 20)
    })
    const reopenMs = performance.now() - start
    // Links that turn out to be stale are counted only after they have been checked.
    let unlinked = 0
    for (let i = 0; i < 50; i++) {
      unlinked = Math.max(unlinked, await vectors.unlinkedIn(db, notes.index))
      await sleep(10)
    }
    await db.close()
    return { put, reopen, reopenMs, relinked: Math.round(unlinked * size) }
  },
}

process.on('disconnect', () => process.exit())
process.on('message', async (/** @type {[string, ...unknown[]]} */ [job, ...args]) =>
  process.send?.([await jobs[job](...args)]),
)
