import type { StorageEstimate } from './api.js'
import type { Bindings, HostFacts } from './engine/instance.js'
import { dialFromBrowser } from './net/browser-socket.js'
import { loadEngine } from './open.js'
import { fetchBytes, type Platform } from './platform.js'
import { checkSupport, deleteDatabase, openDatabase } from './tabs/database.js'
import { Names } from './tabs/locks.js'
import { newTabId, Tab } from './tabs/tab.js'

export const webPlatform: Platform = {
  describe: () => ({ runtime: runtime() }),
  locationOption: 'name',
  readWasm: fetchBytes,
  async openStorage(name, bindings, create) {
    checkSupport()
    return openDatabase(new Names(name), bindings, create, () => {})
  },
  warmUp() {
    // It makes the browser open the origin's files, and changes nothing. The store's own requests report a failure.
    globalThis.indexedDB?.databases?.().catch(() => {})
  },
  async share(name, keepsCopy, newInstance) {
    checkSupport()
    const role = { id: newTabId(), keepsCopy }
    const tab = new Tab(name, role, await newInstance(role), newInstance, webPlatform.dial)
    await tab.join()
    return {
      store: tab.member,
      home: {
        persist,
        estimate,
        get isLeader() {
          return tab.isLeader
        },
      },
    }
  },
  async deleteStorage(name) {
    checkSupport()
    return deleteDatabase(name)
  },
  persist,
  estimate,
  dial: (url, options) => dialFromBrowser(socketBindings, url, options),
}

let socketHolder: Bindings | undefined

/** Sockets have an instance to themselves, so that they outlast any store's trap or end. */
async function socketBindings(): Promise<Bindings> {
  socketHolder ??= (await loadEngine(webPlatform)).bindings
  return socketHolder
}

/** A worker cannot ask, but can learn what its page was granted. */
function persist(): Promise<boolean> {
  return navigator.storage.persist?.() ?? navigator.storage.persisted()
}

async function estimate(): Promise<StorageEstimate> {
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
