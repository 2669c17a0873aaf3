// A server in a process of its own, with its data in memory. It sends its URL, and then answers `[action, ...args]`.
import { once } from 'node:events'
import { HOST } from '../../scripts/lib/servers.mjs'
import { rowAt } from './rows.mjs'

/** @typedef {Record<string, (...args: any[]) => unknown>} Actions */

/** @returns {Promise<[url: string, Actions]>} */
async function startMinium() {
  const { serve } = await import('minium/server')
  const { db, wsUrl } = await serve({
    port: 0,
    httpPort: 0,
    limits: { writesPerSecond: Infinity, bytesPerSecond: Infinity },
    // A token is the name of its user, who has the keys under that name.
    authenticate: (user) => ({ user, read: [`${user}:*`], write: [`${user}:*`] }),
  })
  /** @type {Actions} */
  const actions = {
    async fill(scope, count) {
      await db.flushall()
      for (let n = 0; n < count; n++) await db.hset(`${scope}:${n}`, rowAt(n))
    },
    async closed(scope) {
      const statuses = await Promise.all((await db.keys(`${scope}:*`)).map((key) => db.hget(key, 'status')))
      return statuses.filter((status) => status === 'closed').length
    },
    vote: (key) => db.hincrby(key, 'votes', 1),
  }
  return [`${wsUrl}`, actions]
}

/** @returns {Promise<[url: string, Actions]>} */
async function startTinyBase() {
  const { createMergeableStore } = await import('tinybase')
  const { createCustomPersister, Persists } = await import('tinybase/persisters')
  const { createWsServer } = await import('tinybase/synchronizers/synchronizer-ws-server')
  const { WebSocketServer } = await import('ws')
  const sockets = new WebSocketServer({ host: HOST, port: 0 })
  await once(sockets, 'listening')
  let store = createMergeableStore()
  const nothing = async () => undefined
  // Its server holds data only for a path that has a persister. This one stores nothing, so it costs nothing.
  createWsServer(sockets, () =>
    createCustomPersister(
      store,
      nothing,
      nothing,
      nothing,
      nothing,
      console.error,
      Persists.MergeableStoreOnly,
    ),
  )
  const countClosed = () =>
    store.getRowIds('issues').filter((id) => store.getCell('issues', id, 'status') === 'closed').length
  /** @type {Actions} */
  const actions = {
    fill(_scope, count) {
      store = createMergeableStore()
      store.setTable('issues', Object.fromEntries(Array.from({ length: count }, (_, n) => [n, rowAt(n)])))
    },
    closed: countClosed,
    // It acknowledges no write, so the server itself says when it has them all.
    untilClosed: (count) =>
      new Promise((resolve) =>
        store.addTableListener('issues', () => countClosed() === count && resolve(true)),
      ),
  }
  return [`ws://${HOST}:${/** @type {import('node:net').AddressInfo} */ (sockets.address()).port}`, actions]
}

const [url, actions] = await (process.argv[2] === 'TinyBase' ? startTinyBase() : startMinium())
actions.microseconds = () => process.cpuUsage().user + process.cpuUsage().system
process.on('message', async (/** @type {[string, ...unknown[]]} */ [action, ...args]) =>
  process.send?.((await actions[action](...args)) ?? null),
)
process.on('disconnect', () => process.exit())
process.send?.(url)
