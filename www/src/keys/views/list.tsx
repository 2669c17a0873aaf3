// A list's elements have no names, and a push or a pop at its head moves them all. So a write finds its element again:
// at the same index if the rows around it are still as they were seen, or else by its value if no other ever had that.
import type { Reader } from 'minium'
import { bytesOf, textOf } from '../../words.ts'
import { type Bytes, contains, isSame, tagOf } from '../bytes.ts'
import {
  adding,
  type Collection,
  gather,
  type Page,
  positionOf,
  type Row,
  stepOf,
} from '../collections/collection.ts'
import { Table } from '../collections/table.tsx'
import { Outdated } from '../editing/changes.ts'
import { ENTRIES } from '../entries.ts'

/** How many rows on each side of an element must be as they were. */
const NEIGHBOURS = 50
/** Starts the id of an element that is the only one with its value. Any other id starts with the index. */
const UNIQUE = 'only '

const indexOf = ({ name }: Row): number => Number(textOf(name))

/** For the rows of a whole list. */
function withIdsByValue(rows: Row[]): Row[] {
  const tags = rows.map(({ values }) => tagOf(values[0]))
  const isUnique = (tag: string): boolean => tags.indexOf(tag) === tags.lastIndexOf(tag)
  return rows.map((row, at) => (isUnique(tags[at]) ? { ...row, id: UNIQUE + tags[at] } : row))
}

async function locate(read: Reader, key: Bytes, row: Row, { rows }: Page): Promise<number> {
  const at = rows.indexOf(row)
  const around = rows.slice(Math.max(at - NEIGHBOURS, 0), at + NEIGHBOURS + 1)
  const now = await Promise.all(around.map((seen) => read.lindexBuffer(key, indexOf(seen))))
  if (around.every(({ values }, at) => isSame(now[at], values[0]))) return indexOf(row)
  const places = row.id.startsWith(UNIQUE) ? await read.lpos(key, row.values[0], 'COUNT', 2) : []
  if (places.length !== 1) throw new Outdated('The list')
  return places[0]
}

const LIST: Collection = {
  nameTitle: 'Index',
  valueTitle: 'Value',
  find: 'Find a value',
  goTo: 'Go to index',
  async read(db, key, query) {
    const [length, step, text] = [await db.llen(key), stepOf(query), bytesOf(query.text)]
    const page = await gather(positionOf(query.from, length), query.wanted, async (start) => {
      const values = await db.lrangeBuffer(key, start, start + step - 1)
      const rows = values.flatMap((value, at) =>
        contains(value, text)
          ? { id: `${start + at} ${tagOf(value)}`, name: bytesOf(`${start + at}`), values: [value] }
          : [],
      )
      return [rows, values.length < step ? undefined : start + step]
    })
    return page.rows.length === length ? { ...page, rows: withIdsByValue(page.rows) } : page
  },
  ...adding(ENTRIES.list),
  edit: (row, value, page) => async (read, write, key) => {
    write.lset(key, await locate(read, key, row, page), value)
  },
  remove: (row, page) => async (read, write, key) => {
    const index = await locate(read, key, row, page)
    // LREM alone also works in a store that is full.
    if ((await read.lpos(key, row.values[0])) === index) return write.lrem(key, 1, row.values[0])
    const mark = crypto.getRandomValues(new Uint8Array(16))
    return write.lset(key, index, mark).lrem(key, 1, mark)
  },
}

export default () => <Table collection={LIST} />
