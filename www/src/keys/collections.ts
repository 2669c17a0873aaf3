// How the key browser reads and edits each type that has rows.
import type { Minium } from 'minium'
import { bytesOf, splitWords, textOf } from '../words.ts'

type Bytes = Uint8Array
export type Row = Bytes[]

export interface Column {
  title: string
  /** It cannot be edited in place. */
  isFixed?: boolean
  /** It is not asked for when a row is added. */
  isAutomatic?: boolean
  /** Its cells are lists of quoted words. */
  isWords?: boolean
  example?: string
}

export interface Collection {
  columns: Column[]
  /** What one row, and several, are called. */
  nouns: [string, string]
  length(db: Minium, key: Bytes): Promise<number>
  /** At least the first `wanted`. */
  rows(db: Minium, key: Bytes, wanted: number): Promise<Row[]>
  /** The command that adds a row, from the cells that are not automatic. */
  add(key: Bytes, cells: Row): [string, ...(Bytes | string)[]]
  /** Sets the cell that is not fixed. */
  edit?(db: Minium, key: Bytes, row: Row, value: Bytes): Promise<unknown>
  remove(db: Minium, key: Bytes, row: Row): Promise<unknown>
}

const inRowsOf = (width: number, flat: Bytes[]): Row[] =>
  Array.from({ length: flat.length / width }, (_, row) => flat.slice(row * width, (row + 1) * width))

async function scan(step: (cursor: string) => Promise<[Bytes, Bytes[]]>, width: number, wanted: number) {
  const rows: Row[] = []
  let cursor = '0'
  do {
    const [next, flat] = await step(cursor)
    rows.push(...inRowsOf(width, flat))
    cursor = textOf(next)
  } while (cursor !== '0' && rows.length < wanted)
  return rows
}

/** Another client may have moved the elements since they were shown. */
const SET_IN_LIST = `
if redis.call('lindex', KEYS[1], ARGV[1]) ~= ARGV[2] then return redis.error_reply('The list has changed.') end
redis.call('lset', KEYS[1], ARGV[1], ARGV[3])`

export const COLLECTIONS: Record<string, Collection | undefined> = {
  hash: {
    columns: [{ title: 'Field', isFixed: true }, { title: 'Value' }],
    nouns: ['field', 'fields'],
    length: (db, key) => db.hlen(key),
    rows: (db, key, wanted) => scan((cursor) => db.hscanBuffer(key, cursor, { count: 100 }), 2, wanted),
    add: (key, cells) => ['HSET', key, ...cells],
    edit: (db, key, [field], value) => db.hset(key, field, value),
    remove: (db, key, [field]) => db.hdel(key, field),
  },
  list: {
    columns: [{ title: 'Index', isFixed: true, isAutomatic: true }, { title: 'Value' }],
    nouns: ['element', 'elements'],
    length: (db, key) => db.llen(key),
    rows: async (db, key, wanted) =>
      (await db.lrangeBuffer(key, 0, wanted - 1)).map((value, index) => [bytesOf(`${index}`), value]),
    add: (key, cells) => ['RPUSH', key, ...cells],
    edit: (db, key, row, value) => db.eval(SET_IN_LIST, 1, key, row, value),
    remove: (db, key, row) =>
      db.eval(
        `${SET_IN_LIST} redis.call('lrem', KEYS[1], 1, ARGV[3])`,
        1,
        key,
        row,
        crypto.getRandomValues(new Uint8Array(16)),
      ),
  },
  set: {
    columns: [{ title: 'Member', isFixed: true }],
    nouns: ['member', 'members'],
    length: (db, key) => db.scard(key),
    rows: (db, key, wanted) => scan((cursor) => db.sscanBuffer(key, cursor, { count: 100 }), 1, wanted),
    add: (key, cells) => ['SADD', key, ...cells],
    remove: (db, key, [member]) => db.srem(key, member),
  },
  zset: {
    columns: [{ title: 'Member', isFixed: true }, { title: 'Score' }],
    nouns: ['member', 'members'],
    length: (db, key) => db.zcard(key),
    // The highest first, as on a leaderboard.
    rows: async (db, key, wanted) => inRowsOf(2, await db.zrevrangeBuffer(key, 0, wanted - 1, 'WITHSCORES')),
    add: (key, [member, score]) => ['ZADD', key, score, member],
    edit: (db, key, [member], score) => db.call('ZADD', key, score, member),
    remove: (db, key, [member]) => db.zrem(key, member),
  },
  stream: {
    columns: [
      { title: 'ID', isFixed: true, isAutomatic: true },
      { title: 'Fields', isFixed: true, isWords: true, example: 'sensor 7 celsius 21.5' },
    ],
    nouns: ['entry', 'entries'],
    length: (db, key) => db.xlen(key),
    rows: async (db, key, wanted) =>
      (await db.xrevrangeBuffer(key, '+', '-', 'COUNT', wanted)).map(([id, fields]) => [id, ...fields]),
    add: (key, [fields]) => ['XADD', key, '*', ...(splitWords(textOf(fields)) ?? [])],
    remove: (db, key, [id]) => db.xdel(key, id),
  },
}

export const TYPES = ['string', ...Object.keys(COLLECTIONS)]
