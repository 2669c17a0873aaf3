// Sync beside TinyBase's WebSocket synchronizer. Each server has a process of its own, and is reached on loopback.
import assert from 'node:assert/strict'
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { createServer, connect as dial } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { HOST, scratchDir } from '../../scripts/lib/servers.mjs'
import { range } from '../data.mjs'
import { medianRates } from '../rounds.mjs'
import { longestStall } from '../stalls.mjs'
import { startTable } from '../table.mjs'
import { rowAt } from './rows.mjs'

/**
 * @typedef {{url: string, ask(...words: unknown[]): Promise<any>, stop(): void}} Server
 * @typedef {(server: Server, scope: string) => Promise<number>} Measure
 * @typedef {{unit: string, columns: string[], ratios: import('../table.mjs').Ratio[]}} Table
 * @typedef {{name: string, table: Table, contenders: Record<string, Measure>}} Workload
 */

/** TinyBase would take many minutes over more. */
const MOST_FOR_TINYBASE = 20_000
/** With its default of one second, it gives up on a large sync. */
const TINYBASE_TIMEOUT_S = 600
const PIPELINE_DEPTH = 100
const INCOMING_CHANGES = 50
const WRITERS = 10
const WRITES_EACH = 1000

const format = new Intl.NumberFormat('en').format

/** @type {(kind: string) => Promise<Server>} */
async function startServer(kind) {
  const child = fork(new URL('server.mjs', import.meta.url), [kind])
  const answer = async () => (await once(child, 'message'))[0]
  /** @type {Server['ask']} */
  function ask(...words) {
    child.send(words)
    return answer()
  }
  return { url: await answer(), ask, stop: () => child.kill() }
}

/** @type {(work: () => Promise<unknown>) => Promise<number>} milliseconds */
async function timeOf(work) {
  const start = performance.now()
  await work()
  return performance.now() - start
}

/** @type {(isStored?: boolean) => Promise<import('minium').Minium>} */
const openStore = async (isStored) => (await import('minium')).open(isStored ? { dir: scratchDir() } : {})

/** @type {(db: import('minium').Minium, url: string, token: string) => Promise<import('minium').SyncLink>} */
async function catchUp(db, url, token) {
  const link = await db.syncWith(url, { token })
  await link.confirmed()
  return link
}

/** A store, and the function that connects it. That gives the function that disconnects it. */
async function openTinyBase() {
  const { createMergeableStore } = await import('tinybase')
  const { createWsSynchronizer } = await import('tinybase/synchronizers/synchronizer-ws-client')
  const { WebSocket } = await import('ws')
  const store = createMergeableStore()
  /** @type {(url: string) => Promise<() => Promise<unknown>>} */
  async function start(url) {
    const synchronizer = await createWsSynchronizer(store, new WebSocket(url), TINYBASE_TIMEOUT_S)
    await synchronizer.startSync()
    return () => synchronizer.destroy()
  }
  /** @type {(count: number) => Promise<void>} */
  async function untilRows(count) {
    while (store.getRowCount('issues') < count) await sleep(1)
  }
  return { store, start, untilRows }
}

/**
 * For the first client of a path, TinyBase's server spends a second on a request that gets no answer. This idle client
 * sits that out, and keeps the path open.
 * @param {string} url
 */
async function holdPath(url) {
  const { WebSocket } = await import('ws')
  const socket = new WebSocket(url)
  await once(socket, 'open')
  await sleep(1500)
  return socket
}

/** @type {(rows: number) => Record<string, Measure>} */
function firstSync(rows) {
  /** @type {(isStored: boolean) => Measure} */
  const minium = (isStored) => async (server, scope) => {
    await server.ask('fill', scope, rows)
    const db = await openStore(isStored)
    const took = await timeOf(() => catchUp(db, server.url, scope))
    assert.deepEqual([await db.dbsize(), await db.hget(`${scope}:1`, 'title')], [rows, rowAt(1).title])
    await db.close()
    return took
  }
  /** @type {(isWarm: boolean) => Measure} */
  const tinyBase = (isWarm) => async (server, scope) => {
    await server.ask('fill', scope, rows)
    const idle = isWarm ? await holdPath(`${server.url}/${scope}`) : undefined
    const { store, start, untilRows } = await openTinyBase()
    const began = performance.now()
    const stop = await start(`${server.url}/${scope}`)
    await untilRows(rows)
    const took = performance.now() - began
    assert.deepEqual({ ...store.getRow('issues', '1') }, rowAt(1))
    await stop()
    idle?.close()
    return took
  }
  return {
    Minium: minium(false),
    'Minium, stored': minium(true),
    ...(rows <= MOST_FOR_TINYBASE && { TinyBase: tinyBase(false), 'TinyBase, warm': tinyBase(true) }),
  }
}

/**
 * Each edit changes one field of another row, among twice as many. The time includes connecting.
 * @type {(edits: number) => Record<string, Measure>}
 */
function offlineEdits(edits) {
  /** @type {(measure: Measure) => Measure} */
  const checked = (measure) => async (server, scope) => {
    await server.ask('fill', scope, 2 * edits)
    const took = await measure(server, scope)
    assert.equal(await server.ask('closed', scope), edits)
    return took
  }
  /** @type {(isStored: boolean) => Measure} */
  const minium = (isStored) =>
    checked(async ({ url }, scope) => {
      const db = await openStore(isStored)
      await (await catchUp(db, url, scope)).stop()
      await Promise.all(range(edits, (n) => db.hset(`${scope}:${n}`, 'status', 'closed')))
      return timeOf(() => catchUp(db, url, scope)).finally(() => db.close())
    })
  /** @type {(depth: number) => Measure} */
  const online = (depth) =>
    checked(async ({ url }, scope) => {
      const { connect } = await import('minium')
      return timeOf(async () => {
        const db = await connect(url, { token: scope })
        for (let first = 0; first < edits; first += depth) {
          const batch = db.pipeline()
          for (let n = first; n < first + depth; n++) batch.hset(`${scope}:${n}`, 'status', 'closed')
          await batch.exec()
        }
        db.close()
      })
    })
  const tinyBase = checked(async (server, scope) => {
    const idle = await holdPath(`${server.url}/${scope}`)
    const { store, start, untilRows } = await openTinyBase()
    const disconnect = await start(`${server.url}/${scope}`)
    await untilRows(2 * edits)
    await disconnect()
    for (let n = 0; n < edits; n++) store.setCell('issues', `${n}`, 'status', 'closed')
    const arrived = server.ask('untilClosed', edits)
    const began = performance.now()
    const starting = start(`${server.url}/${scope}`)
    await arrived
    const took = performance.now() - began
    await (await starting)()
    idle.close()
    return took
  })
  return {
    Minium: minium(false),
    'Minium, stored': minium(true),
    ...(2 * edits <= MOST_FOR_TINYBASE && { 'TinyBase, warm': tinyBase }),
    'Online, pipelines of 100': online(PIPELINE_DEPTH),
    'Online, one pipeline': online(edits),
  }
}

/**
 * A way to the server that can stop carrying what the device sends, so that its writes stay pending.
 * @param {string} url
 */
async function startValve(url) {
  /** @type {import('node:net').Socket[]} */
  const devices = []
  const listener = createServer({ noDelay: true }, (device) => {
    const upstream = dial({ host: HOST, port: Number(new URL(url).port), noDelay: true })
    devices.push(device.on('error', () => {}).on('close', () => upstream.destroy()))
    device.pipe(upstream.on('error', () => {})).pipe(device)
  })
  await once(listener.listen(0, HOST), 'listening')
  return {
    url: `ws://${HOST}:${/** @type {import('node:net').AddressInfo} */ (listener.address()).port}`,
    holdUploads: () => devices.map((device) => device.unpipe()),
    close: () => listener.close() && devices.map((device) => device.destroy()),
  }
}

/** @type {(pending: number, isOnSameKey: boolean) => Measure} */
const stall = (pending, isOnSameKey) => async (server, scope) => {
  await server.ask('fill', scope, pending + 1)
  const [db, valve, changed] = [await openStore(true), await startValve(server.url), `${scope}:0`]
  const link = await catchUp(db, valve.url, scope)
  valve.holdUploads()
  await Promise.all(
    range(pending, (n) => db.hset(isOnSameKey ? changed : `${scope}:${n + 1}`, 'status', `edit ${n}`)),
  )
  await sleep(100)
  const longest = await longestStall(async () => {
    for (let change = 0; change < INCOMING_CHANGES; change++) {
      const votes = `${await server.ask('vote', changed)}`
      while ((await db.hget(changed, 'votes')) !== votes) await sleep(1)
    }
  })
  assert.deepEqual([link.status.pending, link.status.online], [pending, true])
  await db.close()
  valve.close()
  return longest
}

/**
 * Ten of the devices write, and each waits for the server's decision before its next write.
 * @type {(count: number) => Measure}
 */
const serverTime = (count) => async (server, scope) => {
  const devices = []
  for (let n = 0; n < count; n++) {
    const [db, user] = [await openStore(), `${scope}-${n}`]
    devices.push({ db, key: `${user}:1`, link: await catchUp(db, server.url, user) })
  }
  const writers = devices.slice(0, WRITERS)
  const before = await server.ask('microseconds')
  await Promise.all(
    writers.map(async ({ db, key, link }) => {
      for (let n = 0; n < WRITES_EACH; n++) await Promise.all([db.incr(key), link.confirmed()])
    }),
  )
  const used = (await server.ask('microseconds')) - before
  for (const { db, key } of writers) assert.equal(await db.get(key), `${WRITES_EACH}`)
  assert.ok(devices.every(({ link }) => link.status.online))
  await Promise.all(devices.map(({ db }) => db.close()))
  return used / (WRITERS * WRITES_EACH)
}

/** @type {Table} */
const TIMES = {
  unit: 'Milliseconds',
  columns: [
    'Minium',
    'Minium, stored',
    'TinyBase',
    'TinyBase, warm',
    'Online, pipelines of 100',
    'Online, one pipeline',
  ],
  ratios: [
    { title: 'TinyBase ÷ Minium', of: 'TinyBase', against: ['Minium'] },
    { title: 'Warm ÷ Minium', of: 'TinyBase, warm', against: ['Minium'] },
    { title: "Share of one pipeline's rate", of: 'Online, one pipeline', against: ['Minium'] },
  ],
}
/** @type {Table} */
const STALLS = { unit: 'Longest stall, ms', columns: ['On other keys', 'On the same key'], ratios: [] }
/** @type {Table} */
const COSTS = {
  unit: 'Microseconds',
  columns: ['10 devices', '1,000 devices'],
  ratios: [{ title: '1,000 ÷ 10', of: '1,000 devices', against: ['10 devices'] }],
}

/** @type {Workload[]} */
export const syncWorkloads = [
  ...[200, 20_000, 200_000].map((rows) => ({
    name: `Sync: a first sync of ${format(rows)} rows`,
    table: TIMES,
    contenders: firstSync(rows),
  })),
  ...[100, 10_000, 100_000].map((edits) => ({
    name: `Sync: sending ${format(edits)} offline edits`,
    table: TIMES,
    contenders: offlineEdits(edits),
  })),
  ...[10, 1000, 10_000].map((pending) => ({
    name: `Sync: an incoming change under ${format(pending)} pending writes`,
    table: STALLS,
    contenders: { 'On other keys': stall(pending, false), 'On the same key': stall(pending, true) },
  })),
  {
    name: "Sync: the server's processor time for a write",
    table: COSTS,
    contenders: { '10 devices': serverTime(10), '1,000 devices': serverTime(1000) },
  },
]

/**
 * `only` can leave out TinyBase, which takes minutes.
 * @type {(chosen: Workload[], settings: {rounds: number, only: RegExp}) => Promise<void>}
 */
export async function reportSync(chosen, { rounds, only }) {
  let scopes = 0
  for (const table of new Set(chosen.map(({ table }) => table))) {
    const printRow = startTable(table.columns, table.ratios, table.unit)
    for (const { name, contenders } of chosen.filter((it) => it.table === table)) {
      /** @type {Record<string, () => Promise<number>>} */
      const measurers = {}
      const servers = []
      for (const [contender, measure] of Object.entries(contenders)) {
        const kind = contender.startsWith('TinyBase') ? 'TinyBase' : 'Minium'
        if (kind === 'TinyBase' && !only.test(kind)) continue
        const server = await startServer(kind)
        servers.push(server)
        measurers[contender] = () => measure(server, `user${++scopes}`)
      }
      printRow(name, await medianRates(measurers, rounds))
      for (const server of servers) server.stop()
    }
  }
}
