// Rows of an issue tracker, and queries for one page of them. It runs in Node and in a page.
import { range, scattered } from '../data.mjs'

/**
 * @typedef {{id: number, status: string, created: number, updated: number, owner: string, title: string}} Row
 * @typedef {{status: string, from: number, to: number, orderBy: 'created' | 'updated'}} PageQuery
 * @typedef {(query: PageQuery) => Row[] | Promise<Row[]>} FindPage
 */

export const PAGE = 20
const STATUSES = ['open', 'closed', 'blocked', 'review', 'draft']
const EPOCH = 1_700_000_000_000
const MINUTE = 60_000
const QUERIES = 500

/** @type {(size: number) => Row[]} No two have the same `created` or `updated`, so each page has one right order. */
export const rowsOf = (size) =>
  range(size, (id) => ({
    id,
    status: STATUSES[(Math.imul(id, 2654435761) >>> 8) % STATUSES.length],
    created: EPOCH + scattered(id, size) * MINUTE,
    updated: EPOCH + ((id * 104_729) % size) * MINUTE,
    owner: `user-${id % 200}`,
    title: `Issue number ${id}, which has a short title`,
  }))

/** @type {(size: number, orderBy: PageQuery['orderBy']) => PageQuery[]} Each matches a hundredth of the rows. */
export const pageQueriesOf = (size, orderBy) =>
  range(QUERIES, (n) => {
    const from = EPOCH + scattered(n, size * 0.95) * MINUTE
    return { status: STATUSES[n % STATUSES.length], from, to: from + (size / 20) * MINUTE, orderBy }
  })

/** @type {(rows: Row[], queries: PageQuery[], find: FindPage) => Promise<void>} Compares some pages with a scan. */
export async function checkPages(rows, queries, find) {
  for (const query of queries.slice(0, 20)) {
    const { status, from, to, orderBy } = query
    const matches = rows.filter((row) => row.status === status && row.created >= from && row.created < to)
    const expected = matches.sort((a, b) => b[orderBy] - a[orderBy]).slice(0, PAGE)
    if (expected.length < PAGE || JSON.stringify(await find(query)) !== JSON.stringify(expected))
      throw new Error(`Wrong page for ${JSON.stringify(query)}`)
  }
}

/** @type {(db: import('minium').Minium, define: typeof import('minium/collections').defineCollection, rows: Row[]) => Promise<FindPage>} */
export async function pagesOfMinium(db, define, rows) {
  /** @type {import('minium/collections').CollectionDefinition<Row>} */
  const issues = define('issue', { indexes: { status: 'tag', created: 'number', updated: 'number' } })
  await issues(db).put(rows)
  return async ({ status, from, to, orderBy }) => {
    const where = { status, created: { gte: from, lt: to } }
    return (await issues(db).find({ where, orderBy: `-${orderBy}`, limit: PAGE })).items
  }
}

/**
 * Runs the queries in turn, and goes on next time where it stopped. A result that is no promise is not awaited.
 * @template Query
 * @param {Query[]} queries
 * @param {(query: Query) => unknown} find
 * @param {() => number} spentMs
 * @returns {(budgetMs: number) => Promise<number>} queries a second
 */
export function measurerOf(queries, find, spentMs) {
  let done = 0
  return async (budgetMs) => {
    const [first, before, deadline] = [done, spentMs(), performance.now() + budgetMs]
    do {
      for (let i = 0; i < 10; i++) {
        const result = find(queries[done++ % queries.length])
        if (result instanceof Promise) await result
      }
    } while (performance.now() < deadline)
    return ((done - first) * 1000) / (spentMs() - before)
  }
}
