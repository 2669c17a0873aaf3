// minium/keyv: a store for Keyv 5. Keyv 6 takes such a store too, and then puts its namespace in each key itself.
import { type AdapterOptions, PrefixedKeys, type Source } from './adapters/prefixed-keys.js'

export type { AdapterOptions }

export interface KeyvStore {
  /** Keyv 5 iterates only over a store of a dialect that it knows. */
  opts: { dialect: 'redis' }
  /** Keyv 5 sets it. */
  namespace?: string | undefined
  get(key: string): Promise<string | undefined>
  set(key: string, value: string, ttl?: number): Promise<void>
  has(key: string): Promise<boolean>
  delete(key: string): Promise<boolean>
  clear(): Promise<void>
  iterator(): AsyncGenerator<[key: string, value: string]>
}

/** A store for one Keyv. Its keys start with `keyv:` by default. */
export function createKeyvStore(db: Source, options: AdapterOptions = {}): KeyvStore {
  const all = PrefixedKeys.from('createKeyvStore', db, options, 'keyv:')
  // Encoded, so that clearing the namespace `a` leaves `a:b` alone.
  const keys = (): PrefixedKeys =>
    store.namespace ? all.under(`${encodeURIComponent(store.namespace)}:`) : all
  // Keyv 6 looks at whether a method is declared async.
  const store: KeyvStore = {
    opts: { dialect: 'redis' },
    get: async (key) => (await keys().get(key)) ?? undefined,
    set: async (key, value, ttl) => keys().set(key, value, ttl),
    has: async (key) => keys().has(key),
    delete: async (key) => keys().delete(key),
    clear: async () => keys().clear(),
    iterator: () => keys().entries(),
  }
  return store
}
