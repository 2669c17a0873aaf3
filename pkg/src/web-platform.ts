import type { StorageEstimate } from './api.js'
import type { Bindings, HostFacts } from './engine/instance.js'
import { onDemand } from './on-demand.js'
import { loadEngine } from './open.js'
import { fetchBytes, type Platform } from './platform.js'
import { checkSupport, openDatabase } from './tabs/database.js'
import { deleteDatabase } from './tabs/deletion.js'
import { Leader } from './tabs/leader.js'
import { Names } from './tabs/locks.js'
import { newTabId, Tab } from './tabs/tab.js'

export const loadNetwork = onDemand(() => import('./web-network.js'))
const loadWorkerLeader = onDemand(() => import('./tabs/worker-leader.js'))

export const webPlatform: Platform = {
  describe: () => ({ runtime: runtime() }),
  locationOption: 'name',
  // A page that only may not use it gets an error, since its user's data would be lost without a word.
  lacksStorage: () => !('indexedDB' in globalThis),
  readWasm: fetchBytes,
  async openStorage(name, bindings, create) {
    checkSupport()
    return openDatabase(new Names(name), bindings, create, () => {})
  },
  warmUp() {
    // It makes the browser open the origin's files, and changes nothing. The store's own requests report a failure.
    const listDatabases = async (): Promise<unknown> => indexedDB.databases()
    listDatabases().catch(() => {})
  },
  async share(name, keepsCopy, newInstance, recipeFor) {
    checkSupport()
    const [names, role] = [new Names(name), { id: newTabId(), keepsCopy }]
    const [instance, inWorker] = await Promise.all([newInstance(role), recipeFor && loadWorkerLeader()])
    const tab: Tab = new Tab(names, role, instance, (own, creates, until) => {
      if (recipeFor && inWorker) return new inWorker.WorkerLeader(name, creates, recipeFor(own), until)
      const neighbour = { tab: role.id, member: tab.member }
      const options = {
        names,
        neighbour,
        creates,
        newInstance: () => newInstance(own),
        networking: webPlatform,
      }
      return new Leader(options, until)
    })
    await tab.join()
    return {
      store: tab.member,
      storage: {
        persist,
        estimate: () => estimate(name),
        get isLeader() {
          return tab.isLeader
        },
      },
    }
  },
  async deleteStorage(name, waiting) {
    checkSupport()
    return deleteDatabase(name, waiting)
  },
  persist,
  estimate,
  dial: async (url, options) => (await loadNetwork()).dialFromBrowser(url, options),
  loadNetwork,
}

/** A worker cannot ask, but can learn what its page was granted. WebKitGTK has no `navigator.storage`. */
async function persist(): Promise<boolean> {
  return navigator.storage?.persist?.() ?? navigator.storage?.persisted() ?? false
}

/** An instance with no store, which lends its IndexedDB code. */
let spare: Bindings | undefined

async function estimate(name: string): Promise<StorageEstimate> {
  // Safari tells neither before version 17, so the store's own size stands in.
  if (!navigator.storage?.estimate) {
    spare ??= (await loadEngine(webPlatform)).bindings
    const storage = await webPlatform.openStorage(name, spare, false)
    const streams = await storage.list().finally(() => storage.close())
    return { usage: streams.reduce((sum, [, length]) => sum + length, 0), quota: Number.POSITIVE_INFINITY }
  }
  const { usage = 0, quota = 0 } = await navigator.storage.estimate()
  return { usage, quota }
}

/** It decides the default `maxmemory`. An iPad says that it is a Mac, but has a touch screen. */
function runtime(): HostFacts['runtime'] {
  if (typeof indexedDB === 'undefined') return 'edge'
  const { userAgent, maxTouchPoints } = navigator
  return /Mobi|Android/.test(userAgent) || (userAgent.includes('Mac') && maxTouchPoints > 1)
    ? 'mobile'
    : 'browser'
}
