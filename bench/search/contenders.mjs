// Each contender loads first, and then gives the function that stores and indexes the documents.
import { TOP } from './nouns.mjs'
import { PAGE, pagesOfMinium } from './rows.mjs'

/**
 * @import { FindText, Noun } from './nouns.mjs'
 * @import { FindPage, Row } from './rows.mjs'
 */

/** @returns {Promise<import('minium/collections').CollectionDefinition<Noun>>} */
export async function defineNouns() {
  const { defineCollection } = await import('minium/collections')
  return defineCollection('noun', { indexes: { title: 'text', gloss: 'text' } })
}

async function openSqlite() {
  const { default: start } = await import('@sqlite.org/sqlite-wasm')
  return new (await start()).oo1.DB(':memory:')
}

/**
 * SQLite's rows come as one JSON text, which is quicker than a call for each column.
 * @type {(db: import('@sqlite.org/sqlite-wasm').Database, json: string, rest: string) => (values: (string | number)[]) => any[]}
 */
function selecting(db, json, rest) {
  const statement = db.prepare(`SELECT '[' || coalesce(group_concat(${json}), '') || ']' FROM (${rest})`)
  return (values) => {
    statement.bind(values).step()
    const text = statement.getString(0)
    statement.reset()
    return JSON.parse(`${text}`)
  }
}

/** @type {<T>(db: import('@sqlite.org/sqlite-wasm').Database, sql: string, all: T[], valuesOf: (one: T) => (string | number)[]) => void} */
function insertAll(db, sql, all, valuesOf) {
  const insert = db.prepare(sql)
  db.transaction(() => {
    for (const one of all) insert.bind(valuesOf(one)).stepReset()
  })
  insert.finalize()
}

/**
 * Each row is stored both as columns and as JSON text.
 * @param {string} columns
 * @param {(db: import('@sqlite.org/sqlite-wasm').Database, sql: string) => ReturnType<typeof selecting>} prepare
 * @returns {Promise<(rows: Row[]) => Promise<FindPage>>}
 */
async function pagesOfSqlite(columns, prepare) {
  const db = await openSqlite()
  return async (rows) => {
    db.exec(
      'CREATE TABLE issues (id INTEGER PRIMARY KEY, status, created REAL, updated REAL, owner, title, json)',
    )
    const sql = 'INSERT INTO issues VALUES (?, ?, ?, ?, ?, ?, ?)'
    insertAll(db, sql, rows, (row) => [...Object.values(row), JSON.stringify(row)])
    /** @type {(first: string, second: string) => ReturnType<typeof selecting>} Its index also covers the filter. */
    const orderedBy = (first, second) => {
      db.exec(`CREATE INDEX by_${first} ON issues (status, ${first}, ${second})`)
      return prepare(
        db,
        `SELECT ${columns} FROM issues INDEXED BY by_${first} WHERE status = ? AND created >= ? AND created < ?
         ORDER BY ${first} DESC LIMIT ${PAGE}`,
      )
    }
    const select = { created: orderedBy('created', 'updated'), updated: orderedBy('updated', 'created') }
    return ({ status, from, to, orderBy }) => select[orderBy]([status, from, to])
  }
}

/** @type {Record<string, () => Promise<(rows: Row[]) => Promise<FindPage>>>} */
export const PAGE_CONTENDERS = {
  async Minium() {
    const [{ open }, { defineCollection }] = [await import('minium'), await import('minium/collections')]
    const db = await open()
    return (rows) => pagesOfMinium(db, defineCollection, rows)
  },

  'sqlite-wasm': () =>
    pagesOfSqlite('id, status, created, updated, owner, title', (db, sql) => {
      const statement = db.prepare(sql)
      const names = statement.getColumnNames()
      return (values) => {
        const rows = []
        for (statement.bind(values); statement.step(); ) {
          /** @type {Record<string, unknown>} */
          const row = {}
          for (let column = 0; column < names.length; column++) row[names[column]] = statement.get(column)
          rows.push(row)
        }
        statement.reset()
        return rows
      }
    }),

  'sqlite-wasm, as JSON': () => pagesOfSqlite('json', (db, sql) => selecting(db, 'json', sql)),
}

/**
 * The peers have their default settings, so none of them stems. MiniSearch and FlexSearch give ids, and the documents
 * come from the array that they were given, without a copy.
 * @type {Record<string, () => Promise<(nouns: Noun[]) => Promise<FindText>>>}
 */
export const TEXT_CONTENDERS = {
  async Minium() {
    const [db, collection] = [await (await import('minium')).open(), await defineNouns()]
    /** @type {(text: string) => Promise<Noun[]>} */
    const find = async (text) => (await collection(db).find({ text, limit: TOP })).items
    return async (nouns) => {
      await collection(db).put(nouns)
      return find
    }
  },

  async MiniSearch() {
    const { default: MiniSearch } = await import('minisearch')
    return async (nouns) => {
      const index = new MiniSearch({ fields: ['title', 'gloss'], searchOptions: { combineWith: 'AND' } })
      index.addAll(nouns)
      return (text) =>
        index
          .search(text)
          .slice(0, TOP)
          .map(({ id }) => nouns[id])
    }
  },

  async FTS5() {
    const db = await openSqlite()
    db.exec('CREATE VIRTUAL TABLE nouns USING fts5(title, gloss)')
    const select = selecting(
      db,
      "json_object('id', id, 'title', title, 'gloss', gloss)",
      `SELECT rowid AS id, title, gloss FROM nouns WHERE nouns MATCH ? ORDER BY rank LIMIT ${TOP}`,
    )
    /** @type {FindText} */
    const find = (text) => select([text])
    return async (nouns) => {
      const sql = 'INSERT INTO nouns (rowid, title, gloss) VALUES (?, ?, ?)'
      insertAll(db, sql, nouns, ({ id, title, gloss }) => [id, title, gloss])
      return find
    }
  },

  async FlexSearch() {
    const { Index } = await import('flexsearch')
    return async (nouns) => {
      // One index over both fields, since a Document finds two words only in the same field.
      const index = new Index()
      for (const { id, title, gloss } of nouns) index.add(id, `${title} ${gloss}`)
      return (text) => index.search(text, { limit: TOP }).map((id) => nouns[Number(id)])
    }
  },
}
