// `/object/NAME/…` is passed on to an object. `/do/NAME` runs one of the routines, with the body as its arguments.
import { DurableObject } from 'cloudflare:workers'
import { connect, MiniumObject, open, shard } from 'minium/cloudflare'
import { meterRows } from '../../bench/cloudflare/rows.mjs'

/** How often each object has been constructed. Reading this wakes none. */
const births = {}

export class Store extends MiniumObject {
  constructor(ctx, env) {
    platform.beginEvent()
    const takeRows = meterRows(ctx.storage)
    super(ctx, env, { config: { 'notify-keyspace-events': 'Ex', ...JSON.parse(env.CONFIG) } })
    this.takeRows = takeRows
    births[ctx.id] = (births[ctx.id] ?? 0) + 1
  }

  async visit(page) {
    return { visits: await this.db.incr(page), usage: (await this.db.estimate()).usage }
  }

  /** Since the last call, or since it woke. */
  rows() {
    return this.takeRows()
  }

  reset() {
    this.ctx.abort()
  }

  largestRow() {
    return this.ctx.storage.sql.exec('SELECT max(length(bytes)) AS size FROM minium_pieces').one().size
  }

  alarmTime() {
    return this.ctx.storage.getAlarm()
  }

  /** Each is a commit of its own. */
  async appendEach(key, sizes) {
    for (const [index, size] of sizes.entries()) await this.db.append(key, `${index % 10}`.repeat(size))
  }

  async replaceRows({ streams, pieces }) {
    const { sql } = this.ctx.storage
    sql.exec('DELETE FROM minium_streams; DELETE FROM minium_pieces')
    for (const row of streams) sql.exec('INSERT INTO minium_streams VALUES (?, ?)', ...row)
    for (const [place, hex] of pieces) sql.exec('INSERT INTO minium_pieces VALUES (?, unhex(?))', place, hex)
  }
}

/** An object that keeps a client of a store between its own events. */
export class Caller extends DurableObject {
  heard = []

  async call(name, ...words) {
    this.db ??= await clientOf(this.env, name)
    if (words[0] !== 'SUBSCRIBE') return this.db.call(...words)
    await this.db.subscribe(words[1], (message) => this.heard.push(message))
  }

  close() {
    return this.db.close()
  }

  messages() {
    return this.heard
  }
}

const clientOf = (env, name) => connect(() => env.STORE.getByName(name))
const shardsOf = (env) => shard(['a', 'b', 'c', 'd'], { open: (name) => clientOf(env, `shard-${name}`) })
const failureOf = (promise) => promise.catch(({ name, message }) => `${name}: ${message}`)
let inMemory

const routines = {
  births: (env, name) => births[env.STORE.idFromName(name)],
  method: (env, name, method, ...args) => env.STORE.getByName(name)[method](...args),
  caller: (env, name, method, ...args) => env.CALLER.getByName(name)[method](...args),
  /** The next call finds a new object, with only what was stored. */
  reset: (env, name) =>
    env.STORE.getByName(name)
      .reset()
      .catch((error) => (error.durableObjectReset ? undefined : Promise.reject(error))),
  pendingTimers: () => platform.pendingTimers(),
  dropTimers: () => platform.dropTimers(),
  visit: (env, name, page) => env.STORE.getByName(name).visit(page),
  call: async (env, name, ...words) => failureOf((await clientOf(env, name)).call(...words)),
  sharded: async (env, method, ...args) => (await shardsOf(env))[method](...args),

  async memory(_, ...words) {
    inMemory ??= await open()
    return inMemory.call(...words)
  },

  named: () => failureOf(open({ name: 'app' })),

  async remote(_, url) {
    const db = await connect(url)
    return db.incr('from-a-worker').finally(() => db.close())
  },

  async typed(env) {
    const db = await connect(env.STORE.getByName('typed'))
    const results = {}
    await db.set('bytes', Uint8Array.of(0, 255), { ex: 100 })
    results.bytes = [...(await db.getBuffer('bytes'))]
    results.pipeline = await db.pipeline().hset('h', { a: 1 }).hgetall('h').exec()
    results.multi = await db.multi().incr('n').incr('n').exec()
    results.error = await failureOf(db.incr('h'))
    results.connections = (await db.client('LIST')).trim().split('\n').length

    const heard = Promise.withResolvers()
    await db.subscribe('news', heard.resolve)
    await db.publish('news', 'hello')
    results.heard = await heard.promise
    const other = db.duplicate()
    // These go by RPC and by WebSocket, and must stay in order.
    db.set('n', 10)
    await null
    await db.watch('n')
    results.watched = await db.get('n')
    await other.incr('n')
    results.aborted = await db.multi().incr('n').exec()
    ;[results.popped] = await Promise.all([db.blpop('jobs', 0), other.rpush('jobs', 'one')])
    await other.set('large', new Uint8Array(6_000_000))
    results.large = await other.strlen('large')
    const copy = await open()
    results.imported = (await copy.import(await db.export())).keys
    await db.close()
    return results
  },

  /** Returns without `close()`, while it is subscribed and its pop is blocked. */
  async giveUp(env, name) {
    const [db, other] = [await clientOf(env, name), await clientOf(env, name)]
    await db.subscribe('news', () => {})
    db.blpop('jobs', 0)
    while (!(await other.info('clients')).includes('blocked_clients:1')) await scheduler.wait(5)
  },

  /** Increments by WATCH, and returns without `close()`. */
  async watch(env, name, key) {
    const db = await clientOf(env, name)
    await db.watch(key)
    const count = Number(await db.get(key))
    return db
      .multi()
      .set(key, count + 1)
      .exec()
  },

  async setLarge(env, name, count) {
    const db = await clientOf(env, name)
    for (let i = 0; i < count; i++) await db.set(`large:${i}`, new Uint8Array(2 ** 20).fill(i))
  },

  async takeLarge(env, name, count) {
    const db = await clientOf(env, name)
    const keys = Array.from({ length: count }, (_, i) => `large:${i}`)
    const describe = (value) => value && [value.length, value[0], value.at(-1)]
    const taken = Promise.all(keys.map((key) => db.getdelBuffer(key).then(describe)))
    // This goes as a second RPC, and must not overtake the first.
    await null
    const results = { left: await db.dbsize(), taken: await taken }
    for (let i = 0; i < count; i++) await db.rpush('list', new Uint8Array(2 ** 20).fill(i))
    return { ...results, inOneReply: (await db.lpopBuffer('list', count)).map(describe) }
  },

  /** Returns at the first reply. */
  async takeOneLarge(env, name, count) {
    const db = await clientOf(env, name)
    await Promise.race(Array.from({ length: count }, (_, i) => db.getdelBuffer(`large:${i}`)))
  },

  /** Writes half a megabyte at a time, until so many rounds or a refusal. Gives the rounds that it took. */
  async fill(env, name, limit, prefix = '') {
    const db = await clientOf(env, name)
    const value = crypto.getRandomValues(new Uint8Array(10_000))
    for (let round = 0; round < limit; round++) {
      const entries = Array.from({ length: 50 }, (_, i) => [`${prefix}${round}:${i}`, value])
      if (/OOM/.test(await failureOf(db.mset(entries.flat())))) return round
    }
    return limit
  },

  /** Whether the clocks move while code runs. */
  clockRuns() {
    const read = () => Date.now() + performance.now()
    const before = read()
    for (let i = 0; i < 200; i++) crypto.getRandomValues(new Uint8Array(65_536))
    return read() !== before
  },

  /** Writes until the store is full, and then rewrites all of it, through several compactions. */
  async overfill(env) {
    const db = await clientOf(env, 'full')
    const value = crypto.getRandomValues(new Uint8Array(1000))
    const write = (round) => db.mset(Array.from({ length: 500 }, (_, i) => [`${round}:${i}`, value]).flat())
    let rounds = 0
    while ((await failureOf(write(rounds))) === 'OK') rounds++
    const refusal = await failureOf(write(rounds))
    for (let round = 0; round < 2 * rounds; round++) {
      await db.del(Array.from({ length: 1000 }, (_, i) => `${(round + (i >> 9)) % rounds}:${i % 500}`))
      await write(round % rounds)
    }
    return { refusal, info: await db.info('everything') }
  },
}

export default {
  async fetch(request, env) {
    platform.beginEvent()
    const url = new URL(request.url)
    const [, kind, name, rest] = /^\/(\w+)\/([^/]+)(.*)$/.exec(url.pathname)
    if (kind === 'object')
      return env.STORE.getByName(name).fetch(new Request(url.origin + rest + url.search, request))
    try {
      return Response.json((await routines[name](env, ...(await request.json()))) ?? null)
    } catch (error) {
      return new Response(error.stack, { status: 500 })
    }
  },
}
