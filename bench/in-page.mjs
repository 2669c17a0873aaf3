// The contenders that run in Chromium. This file is bundled for the page.
import { open } from 'minium'
import { prepare } from './runner.mjs'
import { workloads } from './workloads.mjs'

/** @typedef {keyof typeof CLIENTS} PageClient */

const SHARED = /** @type {const} */ ({ name: 'bench', durability: 'deferred' })

const CLIENTS = {
  awaited: () => open(),
  sync: async () => (await open()).sync,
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

export async function lead() {
  await open(SHARED)
}

/** @type {(client: PageClient, workloadName: string) => Promise<boolean>} whether it can run the workload */
export async function start(client, workloadName) {
  const workload = /** @type {(typeof workloads)[number]} */ (
    workloads.find(({ name }) => name === workloadName)
  )
  const style = client === 'sync' ? 'sync' : 'awaited'
  measure = await prepare(workload, await CLIENTS[client](), { style, imitates: client === 'mock' })
  return measure !== undefined
}
