// Who is measured. Each loads only its own library.
import { fileURLToPath } from 'node:url'
import { HOST, scratchDir, startMinium, startRedis } from '../scripts/lib/servers.mjs'
import { range } from './data.mjs'
import { FILLER, prepare } from './runner.mjs'
import { APPENDFSYNC } from './workloads.mjs'

/**
 * @typedef {import('./workloads.mjs').Commands} Commands
 * @typedef {import('./workloads.mjs').Durability} Durability
 *
 * @typedef {(durability?: Durability) => Promise<unknown>} Open resolves to a client's `Commands`
 *
 * @typedef {object} Contender
 * @property {boolean} [persists] whether it can keep its data on disk
 * @property {(workload: import('./workloads.mjs').Workload) => ReturnType<typeof prepare>} start
 */

/** @type {(open: Open, traits?: Partial<Parameters<typeof prepare>[2]> & {persists?: boolean}) => Contender} */
const inNode = (open, { style = 'awaited', imitates = false, persists = false } = {}) => {
  /** @type {Record<string, Promise<unknown>>} */
  const clients = {}
  return {
    persists,
    async start(workload) {
      const { durability } = workload
      clients[`${durability}`] ??= open(durability)
      return prepare(workload, /** @type {Commands} */ (await clients[`${durability}`]), { style, imitates })
    },
  }
}

/** @type {import('playwright-core').BrowserContext[]} */
const browsers = []

/** A browser must be gone before its profile is removed. */
export const closeBrowsers = () => Promise.all(browsers.map((browser) => browser.close()))

/** @param {import('./in-page.mjs').PageClient} client */
async function pageFor(client) {
  const { launchChromium, servePackage } = await import('../scripts/lib/browsers.mjs')
  const [folder, entryPoints] = [scratchDir(), [fileURLToPath(new URL('in-page.mjs', import.meta.url))]]
  await (await import('esbuild')).build({
    entryPoints,
    bundle: true,
    format: 'esm',
    outdir: folder,
    logLevel: 'error',
  })
  const page = '<script type="module">import * as bench from "/in-page.js"; window.bench = bench</script>'
  const [server, browser] = [await servePackage({ folder, page }), await launchChromium(scratchDir())]
  browsers.push(browser)
  const newPage = async () => {
    const page = await browser.newPage()
    await page.goto(server.url)
    await page.waitForFunction('window.bench')
    return page
  }
  if (client === 'tab') await (await newPage()).evaluate('bench.lead()')
  return newPage()
}

/** @type {(client: import('./in-page.mjs').PageClient) => Contender} */
function inChromium(client) {
  /** @type {import('playwright-core').Page | undefined} */
  let opened
  return {
    async start({ name }) {
      opened ??= await pageFor(client)
      const page = opened
      const isAble = await page.evaluate(`bench.start(...${JSON.stringify([client, name])})`)
      return isAble ? (budgetMs) => page.evaluate(`bench.measure(${budgetMs})`) : undefined
    },
  }
}

/** @param {Durability} [durability] */
async function openMinium(durability) {
  const { open } = await import('minium')
  return open(durability ? { dir: scratchDir(), durability } : {})
}

/** @type {(start: typeof startRedis) => Open} */
const overTcp = (start) => async (durability) => {
  const { Redis } = await import('ioredis')
  const { port } = await start(
    durability && { dir: scratchDir(), config: { appendfsync: APPENDFSYNC[durability] } },
  )
  return new Redis({ host: HOST, port })
}

/** @type {(start: typeof startRedis, scheme: 'redis' | 'ws') => Open} */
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

/**
 * For a client that has one method for all commands. Each name is bound once, on first use.
 * @type {(call: (name: string, ...args: (string | number)[]) => unknown) => Commands}
 */
function withMethods(call) {
  /** @type {Commands} */
  const methods = Object.create(
    new Proxy(
      {},
      {
        get(_, name) {
          if (name === 'then' || name === FILLER) return undefined
          const value = name === 'call' ? call : call.bind(undefined, String(name))
          Object.defineProperty(methods, name, { value })
          return value
        },
      },
    ),
  )
  return methods
}

async function openJsRedisServer() {
  const { createInMemoryClient } = await import('js-redis-server')
  const client = await createInMemoryClient()
  return withMethods(client.command.bind(client))
}

/** @type {(name: string, reply: unknown) => unknown} */
const asMethodGives = (name, reply) =>
  name === 'hgetall' && Array.isArray(reply)
    ? Object.fromEntries(range(reply.length / 2, (i) => reply.slice(2 * i, 2 * i + 2)))
    : reply

/** Each command is the one call of a script. */
async function openLua() {
  const db = await openMinium()
  const digest = String(await db.call('SCRIPT', 'LOAD', 'return redis.call(unpack(ARGV))'))
  const scripted = withMethods(async (name, ...args) =>
    name.startsWith('eval')
      ? db.call(name, args)
      : asMethodGives(name, await db.evalsha(digest, 0, name, ...args)),
  )
  return Object.defineProperty(scripted, FILLER, { value: db })
}

/** The fill goes over the WebSocket, since requests over HTTP keep no order. */
async function openUpstash() {
  const [{ Redis }, { connect }] = [await import('@upstash/redis'), await import('minium')]
  const { url = '' } = await startMinium({ config: { 'http-port': '0' } })
  const options = { token: 'any', automaticDeserialization: false, enableAutoPipelining: false }
  const client = new Redis({ url: url.replace('ws:', 'http:'), ...options })
  const db = withMethods(async (name, ...args) => asMethodGives(name, await client.exec([name, ...args])))
  return Object.defineProperty(db, FILLER, { value: await connect(url) })
}

const persists = true

/** @type {Record<string, Contender>} */
export const contenders = {
  Minium: inNode(openMinium, { persists }),
  'Minium sync': inNode(async () => (await openMinium()).sync, { style: 'sync' }),
  'Minium pipeline': inNode(openMinium, { style: 'pipeline', persists }),
  'Minium TCP': inNode(overTcp(startMinium), { persists }),
  'connect() TCP': inNode(throughConnect(startMinium, 'redis'), { persists }),
  'connect() WebSocket': inNode(throughConnect(startMinium, 'ws'), { persists }),
  'minium/ioredis': inNode(async () => new (await import('minium/ioredis')).Redis()),
  'ioredis-mock': inNode(openIoredisMock, { imitates: true }),
  'js-redis-server': inNode(openJsRedisServer, { imitates: true }),
  Redis: inNode(overTcp(startRedis), { persists }),
  'Redis pipeline': inNode(overTcp(startRedis), { style: 'pipeline', persists }),
  'Redis, connect()': inNode(throughConnect(startRedis, 'redis'), { persists }),
  'Redis, connect() pipeline': inNode(throughConnect(startRedis, 'redis'), { style: 'pipeline', persists }),
  Lua: inNode(openLua),
  REST: inNode(openUpstash),
  Chromium: inChromium('awaited'),
  'Chromium sync': inChromium('sync'),
  'Chromium, another tab': inChromium('tab'),
  'Chromium, mock': inChromium('mock'),
}
