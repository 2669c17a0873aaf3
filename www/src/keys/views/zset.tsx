import type { Reader } from 'minium'
import { bytesOf, textOf } from '../../words.ts'
import type { Bytes } from '../bytes.ts'
import {
  adding,
  type Collection,
  inRowsOf,
  pageOf,
  positionOf,
  type Row,
  rowOf,
  scan,
} from '../collections/collection.ts'
import { Table } from '../collections/table.tsx'
import { Outdated } from '../editing/changes.ts'
import { ENTRIES } from '../entries.ts'

async function check(read: Reader, key: Bytes, { name, values }: Row): Promise<void> {
  const [now, seen] = [await read.zscore(key, name), textOf(values[0])]
  // ZSCAN may write a score with other digits than ZSCORE does.
  if (now === null || (now !== seen && Number(now) !== Number(seen))) throw new Outdated('The score')
}

const ZSET: Collection = {
  nameTitle: 'Member',
  valueTitle: 'Score',
  isCode: true,
  find: 'Find a member',
  goTo: 'Go to rank',
  async read(db, key, query) {
    const { text, from, wanted } = query
    if (text) {
      const score = await db.zscoreBuffer(key, text)
      const exact = score ? rowOf(bytesOf(text), score) : undefined
      return scan(query, 2, (...step) => db.zscanBuffer(key, ...step), exact)
    }
    const start = positionOf(from, await db.zcard(key))
    // The highest first, as on a leaderboard.
    return pageOf(inRowsOf(2, await db.zrevrangeBuffer(key, start, start + wanted, 'WITHSCORES')), wanted)
  },
  ...adding(ENTRIES.zset, 'member', (read, key, member) => read.zscore(key, member)),
  edit: (row, score) => async (read, write, key) => {
    await check(read, key, row)
    write.call('ZADD', key, score, row.name)
  },
  remove: (row) => async (read, write, key) => {
    await check(read, key, row)
    write.zrem(key, row.name)
  },
}

export default () => <Table collection={ZSET} />
