// Each request names an object and a method of it, and has the arguments as its body.
// @ts-nocheck: workerd's globals are not in the project's types.
import { DurableObject } from 'cloudflare:workers'
import { MiniumObject } from 'minium/cloudflare'
import { meterRows } from './rows.mjs'

const KEYS = 12_800
const keyOf = (i) => `key:${String((i * 7919) % KEYS).padStart(12, '0')}`
/** Each write must change the value: SQLite writes and flushes nothing for a row that stays as it is. */
let passes = 0
const valueFor = (key) => `${key} ${passes}`.padEnd(100, '.')

/** Goes through all the keys in batches, and gives the keys per second. Each write is durable before the next. */
async function measure(storage, size, isWrite, { write, read }) {
  const batches = Array.from({ length: size === 1 ? 500 : KEYS / size }, (_, batch) =>
    Array.from({ length: size }, (_, i) => keyOf(batch * size + i)),
  )
  passes++
  const entries = batches.map((keys) => Object.fromEntries(keys.map((key) => [key, valueFor(key)])))
  const replies = []
  const start = performance.now()
  for (const [index, keys] of batches.entries()) {
    if (isWrite) await write(entries[index]).then(() => storage.sync())
    else replies.push(await read(keys))
  }
  const elapsed = performance.now() - start
  for (const [index, values] of replies.entries())
    if (batches[index].some((key, i) => values[i].length !== 100 || !values[i].startsWith(key)))
      throw new Error('A read was wrong')
  return (1000 * batches.length * size) / elapsed
}

export class Plain extends DurableObject {
  measure(size, isWrite) {
    const { storage } = this.ctx
    return measure(storage, size, isWrite, {
      write: (entries) => storage.put(entries),
      read: (keys) => storage.get(keys).then((found) => keys.map((key) => found.get(key))),
    })
  }
}

export class Store extends MiniumObject {
  measure(size, isWrite) {
    const { db } = this
    return measure(this.ctx.storage, size, isWrite, {
      write: (entries) => db.mset(entries),
      read: (keys) => db.mget(keys),
    })
  }

  /** With random values of 100 bytes, until it uses so much memory. */
  async fill(bytes) {
    const used = async () => Number(/used_memory_dataset:(\d+)/.exec(await this.db.info('memory'))[1])
    for (let first = 0; (await used()) < bytes; first += 500) {
      const noise = crypto.getRandomValues(new Uint8Array(50_000))
      await this.db.mset(
        Array.from({ length: 500 }, (_, i) => [
          `key:${first + i}`,
          noise.subarray(100 * i, 100 * i + 100),
        ]).flat(),
      )
    }
    return this.count()
  }

  count() {
    return this.db.dbsize()
  }

  reset() {
    this.ctx.abort()
  }
}

/** Counting slows it down, so nothing is timed here. */
export class Metered extends Store {
  constructor(ctx, env) {
    const takeRows = meterRows(ctx.storage)
    super(ctx, env)
    this.takeRows = takeRows
  }

  /** Each is a commit of its own. */
  async write(commits) {
    for (let i = 0; i < commits; i++) await this.db.set(keyOf(i), valueFor(i))
  }

  /** Since the last call, or since it woke. */
  rows() {
    return this.takeRows()
  }
}

export default {
  async fetch(request, env) {
    const [, binding, name, method] = new URL(request.url).pathname.split('/')
    const call = env[binding].getByName(name)[method](...(await request.json()))
    return Response.json(method === 'reset' ? await call.catch(() => null) : ((await call) ?? null))
  },
}
