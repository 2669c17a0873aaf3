import type { Timer } from '../engine/alarm.js'
import * as network from '../engine/network.js'
import { fetchBytes, type Platform } from '../platform.js'
import { dial } from './dial.js'

async function noStorage(): Promise<never> {
  throw new TypeError(
    'A Worker has no storage of its own: keep the store in a Durable Object, with MiniumObject',
  )
}

const LONGEST_WAIT_MS = 1000

/**
 * A timer dies with the request that set it, and only that request can clear it. So none is cleared, and none
 * is relied on while a caller waits.
 */
class RequestAlarm implements Timer {
  readonly #ring: () => void
  #due = 0

  constructor(ring: () => void) {
    this.#ring = ring
  }

  set(delay: number, keepAlive: boolean): void {
    const now = Date.now()
    const wait = Math.min(delay, LONGEST_WAIT_MS)
    if (delay < 0 || (!keepAlive && now < this.#due && this.#due <= now + wait)) return
    this.#due = now + wait
    setTimeout(this.#ring, wait)
  }

  clear(): void {}
}

export const workerPlatform: Platform = {
  describe: () => ({ runtime: 'edge' }),
  locationOption: 'name',
  lacksStorage: () => true,
  readWasm: fetchBytes,
  openStorage: noStorage,
  share: noStorage,
  deleteStorage: noStorage,
  persist: async () => true,
  estimate: noStorage,
  dial,
  loadNetwork: async () => network,
  newAlarm: (ring) => new RequestAlarm(ring),
}
