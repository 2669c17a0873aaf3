// The contenders for pages of rows that run in Chromium. Both keep their data in IndexedDB.
import { checkPages, measurerOf, PAGE, pageQueriesOf, pagesOfMinium, rowsOf } from './rows.mjs'

/** @import { FindPage, Row } from './rows.mjs' */

/** @type {(path: string) => Promise<any>} */
const load = (path) => import(path)

const BATCH = 10_000

/** @type {Record<string, (name: string, rows: Row[]) => Promise<FindPage>>} */
const contenders = {
  async Minium(name, rows) {
    const [{ open }, { defineCollection }] = await Promise.all(
      ['/pkg/dist/web.js', '/pkg/dist/collections.js'].map(load),
    )
    return pagesOfMinium(await open({ name }), defineCollection, rows)
  },

  async Dexie(name, rows) {
    const { Dexie } = await load('/node_modules/dexie/dist/modern/dexie.mjs')
    const db = new Dexie(name)
    db.version(1).stores({ issues: 'id, [status+created]' })
    for (let first = 0; first < rows.length; first += BATCH)
      await db.issues.bulkPut(rows.slice(first, first + BATCH))
    return async ({ status, from, to, orderBy }) => {
      const matches = db.issues.where('[status+created]').between([status, from], [status, to])
      if (orderBy === 'created') return matches.reverse().limit(PAGE).toArray()
      /** @type {Row[]} Reading them all at once is quicker than a cursor over another index. */
      const all = await matches.toArray()
      return all.sort((a, b) => b.updated - a.updated).slice(0, PAGE)
    }
  },
}

/** @type {Record<string, (budgetMs: number) => Promise<number>>} */
export const measurers = {}

/** @type {(contender: string, size: number) => Promise<void>} */
export async function start(contender, size) {
  const rows = rowsOf(size)
  const find = await contenders[contender](`${contender}-${size}`, rows)
  for (const orderBy of /** @type {const} */ (['created', 'updated'])) {
    const queries = pageQueriesOf(size, orderBy)
    await checkPages(rows, queries, find)
    measurers[orderBy] = measurerOf(queries, find, () => performance.now())
  }
}
