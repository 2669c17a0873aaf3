import type { Reader } from 'minium'
import { bytesOf } from '../../words.ts'
import { type Bytes, isSame } from '../bytes.ts'
import { adding, type Collection, pageOf, type Row, rowOf } from '../collections/collection.ts'
import { Table } from '../collections/table.tsx'
import { Outdated } from '../editing/changes.ts'
import { ENTRIES } from '../entries.ts'

const LAST_INDEX = 2n ** 64n - 2n

const valueAt = (read: Reader, key: Bytes, index: Bytes) =>
  read.callBuffer('ARGET', key, index) as Promise<Bytes | null>

async function check(read: Reader, key: Bytes, { name, values }: Row): Promise<void> {
  if (!isSame(await valueAt(read, key, name), values[0])) throw new Outdated('The element')
}

const ARRAY: Collection = {
  nameTitle: 'Index',
  valueTitle: 'Value',
  find: 'Find a value',
  goTo: 'Go to index',
  async read(db, key, { text, from, wanted }) {
    const range = [key, from || 0, LAST_INDEX]
    const found = (await (text
      ? db.callBuffer('ARGREP', ...range, 'MATCH', text, 'LIMIT', wanted + 1, 'WITHVALUES')
      : db.callBuffer('ARSCAN', ...range, 'LIMIT', wanted + 1))) as [number | bigint, Bytes][]
    return pageOf(
      found.map(([index, value]) => rowOf(bytesOf(`${index}`), value)),
      wanted,
    )
  },
  ...adding(ENTRIES.array, 'index', valueAt),
  edit: (row, value) => async (read, write, key) => {
    await check(read, key, row)
    write.call('ARSET', key, row.name, value)
  },
  remove: (row) => async (read, write, key) => {
    await check(read, key, row)
    write.call('ARDEL', key, row.name)
  },
}

export default () => <Table collection={ARRAY} />
