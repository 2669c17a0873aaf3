// `/object/NAME/…` is passed on to an object. `/do/NAME` runs one of the routines, with the body as its arguments.
import { connect, MiniumObject, open, shard } from 'minium/cloudflare'

/** How often each object has been constructed. Reading this wakes none. */
const births = {}

export class Store extends MiniumObject {
  constructor(ctx, env) {
    super(ctx, env, { config: { 'notify-keyspace-events': 'Ex' } })
    births[ctx.id] = (births[ctx.id] ?? 0) + 1
  }

  async visit(page) {
    return { visits: await this.db.incr(page), usage: (await this.db.estimate()).usage }
  }
}

const clientOf = (env, name) => connect(() => env.STORE.getByName(name))
const shardsOf = (env) => shard(['a', 'b', 'c', 'd'], { open: (name) => clientOf(env, `shard-${name}`) })
const failureOf = (promise) => promise.catch(({ name, message }) => `${name}: ${message}`)
let inMemory

const routines = {
  births: (env, name) => births[env.STORE.idFromName(name)],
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
