// Inlined, because no way of referring to a .wasm file works in every bundler without configuration.
import wasmBase64 from 'built:wasm-base64'
import type { Bindings, HostFacts } from './engine/instance.js'
import type { Storage } from './engine/storage.js'
import { StoreLockedError } from './errors.js'
import { fetchBytes, type Platform } from './platform.js'

/** After a reload, the page before may hold the lock for a moment longer. */
const LOCK_WAIT_MS = 2000

export const webPlatform: Platform = {
  describe: () => ({ runtime: runtime() }),
  locationOption: 'name',
  ownWasm: async () => decodeBase64(wasmBase64),
  readWasm: fetchBytes,
  openStorage,
}

/** It decides the default `maxmemory`. An iPad says that it is a Mac, but has a touch screen. */
function runtime(): HostFacts['runtime'] {
  if (typeof indexedDB === 'undefined') return 'edge'
  const { userAgent, maxTouchPoints } = navigator
  return /Mobi|Android/.test(userAgent) || (userAgent.includes('Mac') && maxTouchPoints > 1)
    ? 'mobile'
    : 'browser'
}

function decodeBase64(base64: string): Uint8Array<ArrayBuffer> {
  const text = atob(base64)
  const bytes = new Uint8Array(text.length)
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i)
  return bytes
}

async function openStorage(name: string, bindings: Bindings): Promise<Storage> {
  if (typeof indexedDB === 'undefined' || !globalThis.navigator?.locks) {
    throw new Error('a named store needs IndexedDB and Web Locks, which need HTTPS or localhost')
  }
  const qualifiedName = `minium:${name}`
  const unlock = await bindings.acquire_lock(qualifiedName, LOCK_WAIT_MS)
  if (!unlock) throw new StoreLockedError(`The store "${name}" is already open, in this tab or another`)
  try {
    const database = await bindings.IndexedDb.open(qualifiedName)
    return {
      list: () => database.list(),
      read: (stream, offset) => database.read(stream, offset),
      write: (steps) => database.write(steps),
      async close() {
        try {
          database.close()
        } finally {
          unlock()
        }
      },
    }
  } catch (error) {
    unlock()
    throw error
  }
}
