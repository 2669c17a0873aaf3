// minium/storage: localStorage's methods with promises, which TanStack Query's persisters and zustand take.
import { type AdapterOptions, PrefixedKeys, type Source } from './adapters/prefixed-keys.js'

export type { AdapterOptions }

export interface AsyncStorage {
  getItem(key: string): Promise<string | null>
  setItem(key: string, value: string): Promise<void>
  removeItem(key: string): Promise<void>
  /** Every key with its value. TanStack Query needs it to remove old queries. */
  entries(): Promise<[key: string, value: string][]>
  clear(): Promise<void>
}

/** Keeps each item in a string, by default at `storage:KEY`. */
export function createAsyncStorage(db: Source, options: AdapterOptions = {}): AsyncStorage {
  const keys = PrefixedKeys.from('createAsyncStorage', db, options, 'storage:')
  return {
    getItem: (key) => keys.get(key),
    setItem: (key, value) => keys.set(key, value),
    async removeItem(key) {
      await keys.delete(key)
    },
    async entries() {
      const all: [string, string][] = []
      for await (const entry of keys.entries()) all.push(entry)
      return all
    },
    clear: () => keys.clear(),
  }
}
