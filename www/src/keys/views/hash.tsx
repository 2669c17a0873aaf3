import { type Reader, ReplyError } from 'minium'
import { Countdown } from '../../ui/parts.tsx'
import { bytesOf } from '../../words.ts'
import { type Bytes, isSame } from '../bytes.ts'
import { adding, type Collection, type Row, rowOf, scan } from '../collections/collection.ts'
import { Table } from '../collections/table.tsx'
import { type Change, Outdated } from '../editing/changes.ts'
import { ExpiryForm } from '../editing/expiry-form.tsx'
import { ENTRIES } from '../entries.ts'

/** Fields cannot expire before Redis 7.4. */
function noExpiries(error: unknown): [] {
  if (error instanceof ReplyError && error.message.includes('unknown command')) return []
  throw error
}

async function check(read: Reader, key: Bytes, { name, values }: Row): Promise<void> {
  if (!isSame(await read.hgetBuffer(key, name), values[0])) throw new Outdated('The field')
}

const expire =
  (field: Bytes, seconds: string | undefined): Change =>
  async (read, write, key) => {
    if (!(await read.hexists(key, field))) throw new Outdated('The field')
    if (seconds) write.hexpire(key, seconds, 'FIELDS', 1, field)
    else write.hpersist(key, 'FIELDS', 1, field)
  }

const HASH: Collection = {
  nameTitle: 'Field',
  valueTitle: 'Value',
  find: 'Find a field',
  async read(db, key, query) {
    const value = query.text ? await db.hgetBuffer(key, query.text) : null
    const exact = value ? rowOf(bytesOf(query.text), value) : undefined
    const { rows, hasMore } = await scan(query, 2, (...step) => db.hscanBuffer(key, ...step), exact)
    const names = rows.map(({ name }) => name)
    const left = rows.length > 0 ? await db.hpttl(key, 'FIELDS', names.length, names).catch(noExpiries) : []
    const expiryOf = (at: number) => (left[at] >= 0 ? Date.now() + Number(left[at]) : undefined)
    return { rows: rows.map((row, at) => ({ ...row, expiresAt: expiryOf(at) })), hasMore }
  },
  ...adding(ENTRIES.hash, 'field', (read, key, field) => read.hexists(key, field)),
  edit: (row, value) => async (read, write, key) => {
    await check(read, key, row)
    const [deadline = -1] = await read.hpexpiretime(key, 'FIELDS', 1, row.name).catch(noExpiries)
    if (deadline === -2) throw new Outdated('The field')
    // HSET takes a field's expiry away.
    write.hset(key, row.name, value)
    if (deadline >= 0) write.hpexpireat(key, deadline, 'FIELDS', 1, row.name)
  },
  remove: (row) => async (read, write, key) => {
    await check(read, key, row)
    write.hdel(key, row.name)
  },
  detail: {
    title: 'TTL',
    summary: ({ expiresAt }) => (expiresAt ? <Countdown to={expiresAt} /> : 'none'),
    render: ({ name, expiresAt }, close) => (
      <ExpiryForm expiresAt={expiresAt} expire={(seconds) => expire(name, seconds)} onDone={close} />
    ),
  },
}

export default () => <Table collection={HASH} />
