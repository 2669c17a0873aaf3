import { type Bytes, isSame } from '../bytes.ts'
import { adding, type Collection, pageOf, rowOf } from '../collections/collection.ts'
import { Table } from '../collections/table.tsx'
import { ENTRIES } from '../entries.ts'

/** A suggestion that equals the prefix comes first, but so do those that differ from it only in case. */
const MOST_SPELLINGS = 100

const SUGGESTIONS: Collection = {
  nameTitle: 'Suggestion, the best first',
  valueTitle: 'Payload',
  find: 'Complete a prefix',
  async read(db, key, { text, wanted }) {
    const reply = await db.callBuffer('FT.SUGGET', key, text, 'WITHPAYLOADS', 'MAX', wanted + 1)
    const flat = (reply ?? []) as Bytes[]
    const rows = flat.flatMap((name, at) =>
      at % 2 === 0 ? { ...rowOf(name), values: flat[at + 1] ? [flat[at + 1]] : [] } : [],
    )
    return pageOf(rows, wanted)
  },
  ...adding(ENTRIES.suggest, 'suggestion', async (read, key, text) => {
    const found = (await read.callBuffer('FT.SUGGET', key, text, 'MAX', MOST_SPELLINGS)) as Bytes[] | null
    return found?.some((suggestion) => isSame(suggestion, text))
  }),
  remove: (row) => (_, write, key) => write.call('FT.SUGDEL', key, row.name),
}

export default () => <Table collection={SUGGESTIONS} isSearchedAlways />
