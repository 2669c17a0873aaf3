import type { Minium } from '../api.js'
import { nodePlatform } from '../node/platform.js'
import { openOn } from '../open.js'
import { systemClock } from '../options.js'
import { servingOf } from '../session/serving.js'
import type { Address } from './options.js'

/** What answers at an address. */
export interface Place {
  now: () => number
  opened: Promise<Minium>
}

// A process can load this entry twice, by `import` and by `require`. Both copies must find the same data.
const PLACES = Symbol.for('minium.ioredis.places')
const shared = globalThis as { [PLACES]?: Map<string, Place> }

/** Opens a store there if there is none, or the last one has been closed. */
export function placeAt({ host = 'localhost', port = 6379, path }: Address): Place {
  shared[PLACES] ??= new Map()
  const places = shared[PLACES]
  const key = path || `${host === '127.0.0.1' || host === '::1' ? 'localhost' : host}:${port}`
  const known = places.get(key)
  if (known) return known

  const place = { now: systemClock } as Place
  place.opened = openOn(nodePlatform, { now: () => place.now(), config: { 'simulate-saves': 'yes' } })
  places.set(key, place)
  const forget = (): boolean => places.delete(key)
  place.opened.then((db) => servingOf(db).ended).then(forget, forget)
  return place
}

function addressOf(url: string): Address {
  if (!/^rediss?:\/\//.test(url))
    throw new TypeError('An address must be { host, port }, { path } or a redis:// URL')
  const { hostname, port } = new URL(url)
  return { host: hostname.replace(/^\[|\]$/g, '') || undefined, port: port ? Number(port) : undefined }
}

/** The store that clients of this address share. Closing it leaves the address empty. */
export async function storeAt(address: Address | string = {}): Promise<Minium> {
  return placeAt(typeof address === 'string' ? addressOf(address) : address).opened
}
