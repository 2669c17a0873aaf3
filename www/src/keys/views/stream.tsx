import { bytesOf, textOf } from '../../words.ts'
import { contains } from '../bytes.ts'
import { adding, type Collection, gather, rowOf, stepOf } from '../collections/collection.ts'
import { Table } from '../collections/table.tsx'
import { ENTRIES } from '../entries.ts'

const STREAM: Collection = {
  nameTitle: 'ID',
  valueTitle: 'Fields',
  find: 'Find a field or value',
  goTo: 'Go to ID',
  read(db, key, query) {
    const [step, text] = [stepOf(query), bytesOf(query.text)]
    // The newest first.
    return gather(query.from || '+', query.wanted, async (start) => {
      const entries = await db.xrevrangeBuffer(key, start, '-', 'COUNT', step)
      const found = entries.filter(([, fields]) => fields.some((word) => contains(word, text)))
      return [
        found.map(([id, values]) => ({ ...rowOf(id), values })),
        entries.length < step ? undefined : `(${textOf(entries[step - 1][0])}`,
      ]
    })
  },
  ...adding(ENTRIES.stream),
  remove: (row) => (_, write, key) => write.xdel(key, row.name),
}

export default () => <Table collection={STREAM} />
