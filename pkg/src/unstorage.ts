// minium/unstorage: a driver for unstorage, and so for Nitro and Nuxt.
import { type AdapterOptions, PrefixedKeys, type Source } from './adapters/prefixed-keys.js'
import type { Value } from './api.js'

export type { AdapterOptions }

type Change = 'update' | 'remove'

export interface UnstorageDriver {
  name: string
  flags: { ttl: boolean }
  hasItem(key: string): Promise<boolean>
  getItem(key: string): Promise<string | null>
  getItemRaw(key: string): Promise<Uint8Array | null>
  /** `ttl` is in seconds. */
  setItem(key: string, value: string, options?: { ttl?: number }): Promise<void>
  setItemRaw(key: string, value: Value, options?: { ttl?: number }): Promise<void>
  removeItem(key: string): Promise<void>
  getMeta(key: string): Promise<{ ttl?: number }>
  getKeys(base?: string): Promise<string[]>
  clear(base?: string): Promise<void>
  watch(listener: (change: Change, key: string) => unknown): Promise<() => Promise<void>>
  dispose(): Promise<void>
}

/**
 * Keeps each item in a string, by default at `unstorage:KEY`. Changes are published on the channel that is named as the
 * prefix, so a watcher hears those of other tabs and processes too.
 */
export function createUnstorageDriver(db: Source, options: AdapterOptions = {}): UnstorageDriver {
  const keys = PrefixedKeys.from('createUnstorageDriver', db, options, 'unstorage:')
  const watches = new Set<() => Promise<void>>()

  async function announce(change: Change, key: string): Promise<void> {
    await keys.with('', (db, channel) => db.publish(channel, `${change} ${key}`))
  }

  async function setItem(key: string, value: Value, { ttl = 0 } = {}): Promise<void> {
    await keys.set(key, value, ttl * 1000)
    await announce('update', key)
  }

  async function removeItem(key: string): Promise<void> {
    if (await keys.delete(key)) await announce('remove', key)
  }

  async function getKeys(base = ''): Promise<string[]> {
    const found: string[] = []
    for await (const names of keys.under(base).pages()) for (const name of names) found.push(base + name)
    return found
  }

  return {
    name: 'minium',
    flags: { ttl: true },
    hasItem: (key) => keys.has(key),
    getItem: (key) => keys.get(key),
    getItemRaw: (name) => keys.with(name, (db, key) => db.getBuffer(key)),
    setItem,
    setItemRaw: setItem,
    removeItem,
    async getMeta(name) {
      const ttl = await keys.with(name, (db, key) => db.ttl(key))
      return ttl < 0 ? {} : { ttl }
    },
    getKeys,
    async clear(base = '') {
      for await (const names of keys.under(base).pages())
        await Promise.all(names.map((name) => removeItem(base + name)))
    },
    async watch(listener) {
      const onMessage = (message: string): void => {
        const [, change, key = ''] = /^(update|remove) (.*)$/s.exec(message) ?? []
        if (change) listener(change as Change, key)
      }
      const stop = await keys.with('', (db, channel) => db.subscribe(channel, onMessage))
      const unwatch = async (): Promise<void> => {
        if (watches.delete(unwatch)) await stop()
      }
      watches.add(unwatch)
      return unwatch
    },
    // The client is the program's, and stays open.
    async dispose() {
      await Promise.all([...watches].map((unwatch) => unwatch()))
    },
  }
}
