import { bytesOf } from '../../words.ts'
import { adding, type Collection, rowOf, scan } from '../collections/collection.ts'
import { Table } from '../collections/table.tsx'
import { ENTRIES } from '../entries.ts'

const SET: Collection = {
  nameTitle: 'Member',
  find: 'Find a member',
  async read(db, key, query) {
    const { text } = query
    const exact = text && (await db.sismember(key, text)) ? rowOf(bytesOf(text)) : undefined
    return scan(query, 1, (...step) => db.sscanBuffer(key, ...step), exact)
  },
  ...adding(ENTRIES.set, 'member', (read, key, member) => read.sismember(key, member)),
  remove: (row) => (_, write, key) => write.srem(key, row.name),
}

export default () => <Table collection={SET} />
