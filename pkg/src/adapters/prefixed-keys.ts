import type { Minium, Value } from '../api.js'
import { checkOption, checkType, rejectUnknownOptions } from '../checks.js'

/** A client, or the promise from `open` or `connect`. */
export type Source = Minium | Promise<Minium>

export interface AdapterOptions {
  /** What the adapter's keys start with. It never reads or clears any other key. */
  prefix?: string | undefined
}

const PAGE = 500

const escapeGlob = (text: string): string => text.replace(/[\\*?[\]]/g, '\\$&')

/** The keys under a prefix. Each command has one key, so that this works on a cluster and on shards too. */
export class PrefixedKeys {
  readonly source: Source
  readonly prefix: string

  constructor(source: Source, prefix: string) {
    this.source = source
    this.prefix = prefix
  }

  /** Checks what the function `caller` was given. */
  static from(caller: string, source: Source, options: AdapterOptions, fallback: string): PrefixedKeys {
    const { prefix = fallback, ...unknown } = options
    rejectUnknownOptions(caller, unknown)
    checkOption('prefix', prefix, typeof prefix === 'string' && prefix !== '', 'a string that is not empty')
    if (!['then', 'pipeline'].some((method) => typeof Object(source)[method] === 'function'))
      throw new TypeError(`${caller} takes a client, or the promise of one`)
    return new PrefixedKeys(source, prefix)
  }

  under(more: string): PrefixedKeys {
    return new PrefixedKeys(this.source, this.prefix + more)
  }

  /** Every call waits for the client in the same way, so calls keep their order. */
  async with<T>(name: string, work: (db: Minium, key: string) => Promise<T>): Promise<T> {
    checkType('key', name, 'string')
    return work(await this.source, this.prefix + name)
  }

  get(name: string): Promise<string | null> {
    return this.with(name, (db, key) => db.get(key))
  }

  async has(name: string): Promise<boolean> {
    return (await this.with(name, (db, key) => db.exists(key))) === 1
  }

  /** `ttl` is in milliseconds. With none, 0 or Infinity, the value stays. */
  async set(name: string, value: Value, ttl?: number): Promise<void> {
    if (!ttl || ttl === Infinity) await this.with(name, (db, key) => db.set(key, value))
    else if (ttl < 0) await this.delete(name)
    else await this.with(name, (db, key) => db.set(key, value, 'PX', Math.ceil(ttl)))
  }

  async delete(name: string): Promise<boolean> {
    return (await this.with(name, (db, key) => db.del(key))) === 1
  }

  /** The names, each once although SCAN may repeat one. */
  async *pages(): AsyncGenerator<string[]> {
    const seen = new Set<string>()
    let cursor = '0'
    do {
      const [next, keys] = await this.with('', (db, prefix) =>
        db.scan(cursor, 'MATCH', `${escapeGlob(prefix)}*`, 'COUNT', PAGE),
      )
      const fresh = [...new Set(keys)].filter((key) => !seen.has(key))
      for (const key of fresh) seen.add(key)
      yield fresh.map((key) => key.slice(this.prefix.length))
      cursor = next
    } while (cursor !== '0')
  }

  async *entries(): AsyncGenerator<[name: string, value: string]> {
    for await (const names of this.pages()) {
      const found = await Promise.all(names.map(async (name) => [name, await this.get(name)] as const))
      for (const [name, value] of found) if (value !== null) yield [name, value]
    }
  }

  async clear(): Promise<void> {
    for await (const names of this.pages()) await Promise.all(names.map((name) => this.delete(name)))
  }
}
