// The contenders that run in Chromium. This file is bundled for the page.
import { open } from 'minium'
import { prepare } from './runner.mjs'
import { workloads } from './workloads.mjs'

/** @typedef {keyof typeof CLIENTS} PageClient */

const SHARED = /** @type {const} */ ({ name: 'bench', durability: 'deferred' })
/** `db.sync` cannot wait for these. */
const PARTS = /** @type {const} */ ([
  'aggregate',
  'arrays',
  'bitmaps',
  'field-expiry',
  'geo',
  'hyperloglog',
  'json',
  'lua',
  'query',
  'sketches',
  'streams',
  'suggestions',
  'timeseries',
  'vector-sets',
  'vectors',
])

const CLIENTS = {
  awaited: () => open(),
  sync: async () => (await open({ preload: [...PARTS] })).sync,
  tab: () => open(SHARED),
  async mock() {
    // Its build for browsers asks for Node's modules as it loads, for parts of Lua that it never uses.
    Object.assign(globalThis, { require: () => ({ platform: () => 'linux' }) })
    // @ts-expect-error: that build has no types
    return new (await import('ioredis-mock/browser.js')).default()
  },
}

/** @type {import('./runner.mjs').Measure | undefined} */
export let measure
/** @type {import('./workloads.mjs').Commands | undefined} */
let opened

export async function lead() {
  await open(SHARED)
}

/** @type {(client: PageClient, workloadName: string) => Promise<boolean>} whether it can run the workload */
export async function start(client, workloadName) {
  const workload = /** @type {(typeof workloads)[number]} */ (
    workloads.find(({ name }) => name === workloadName)
  )
  const style = client === 'sync' ? 'sync' : 'awaited'
  const db = opened ?? (await CLIENTS[client]())
  opened = db
  measure = await prepare(workload, db, { style, imitates: client === 'mock' })
  return measure !== undefined
}
