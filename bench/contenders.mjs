// Who is measured. Each loads only its own library.
import { HOST, scratchDir, startMinium, startRedis } from '../scripts/lib/servers.mjs'
import { APPENDFSYNC } from './workloads.mjs'

/**
 * @typedef {import('./workloads.mjs').Commands} Commands
 * @typedef {import('./workloads.mjs').Durability} Durability
 *
 * @typedef {object} Contender
 * @property {'awaited' | 'sync' | 'pipeline'} style how its commands are called
 * @property {boolean} [imitates] whether it may lack a command, or answer it wrongly
 * @property {boolean} persists whether it can keep its data on disk
 * @property {(durability?: Durability) => Promise<unknown>} open resolves to its `Commands`
 */

/** @param {Durability} [durability] */
async function openMinium(durability) {
  const { open } = await import('minium')
  return open(durability ? { dir: scratchDir(), durability } : {})
}

/** @type {(start: typeof startRedis) => Contender['open']} */
const overTcp = (start) => async (durability) => {
  const { Redis } = await import('ioredis')
  const { port } = await start(
    durability && { dir: scratchDir(), config: { appendfsync: APPENDFSYNC[durability] } },
  )
  return new Redis({ host: HOST, port })
}

/** @type {(start: typeof startRedis, scheme: 'redis' | 'ws') => Contender['open']} */
const throughConnect = (start, scheme) => async (durability) => {
  const { connect } = await import('minium')
  const { port, url } = await start({
    dir: durability && scratchDir(),
    config: {
      ...(durability && { appendfsync: APPENDFSYNC[durability] }),
      ...(scheme === 'ws' && { 'http-port': '0' }),
    },
  })
  return connect(url ?? `redis://${HOST}:${port}`)
}

async function openIoredisMock() {
  const { default: RedisMock } = await import('ioredis-mock')
  return new RedisMock()
}

/** Its client has one method for all commands. Each name is bound once, on first use. */
async function openJsRedisServer() {
  const { createInMemoryClient } = await import('js-redis-server')
  const client = await createInMemoryClient()
  /** @type {Commands} */
  const methods = Object.create(
    new Proxy(
      {},
      {
        get(_, name) {
          if (name === 'then') return undefined
          const value = client.command.bind(client, String(name))
          Object.defineProperty(methods, name, { value })
          return value
        },
      },
    ),
  )
  return methods
}

/** @type {Record<string, Contender>} */
export const contenders = {
  Minium: { style: 'awaited', persists: true, open: openMinium },
  'Minium sync': { style: 'sync', persists: false, open: async () => (await openMinium()).sync },
  'Minium pipeline': { style: 'pipeline', persists: true, open: openMinium },
  'Minium TCP': { style: 'awaited', persists: true, open: overTcp(startMinium) },
  'connect() TCP': { style: 'awaited', persists: true, open: throughConnect(startMinium, 'redis') },
  'connect() WebSocket': { style: 'awaited', persists: true, open: throughConnect(startMinium, 'ws') },
  'ioredis-mock': { style: 'awaited', persists: false, imitates: true, open: openIoredisMock },
  'js-redis-server': { style: 'awaited', persists: false, imitates: true, open: openJsRedisServer },
  Redis: { style: 'awaited', persists: true, open: overTcp(startRedis) },
  'Redis pipeline': { style: 'pipeline', persists: true, open: overTcp(startRedis) },
  'Redis, connect()': { style: 'awaited', persists: true, open: throughConnect(startRedis, 'redis') },
  'Redis, connect() pipeline': {
    style: 'pipeline',
    persists: true,
    open: throughConnect(startRedis, 'redis'),
  },
}
