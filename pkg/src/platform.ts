import type { Bindings, HostFacts } from './engine/instance.js'
import type { Storage } from './engine/storage.js'

/** All that differs between runtimes. */
export interface Platform {
  describe(): HostFacts
  /** The process's user and system time, in microseconds. */
  cpuTime?: () => number[]
  /** The option of `open` that makes a store persistent here. */
  locationOption: 'name' | 'dir'
  ownWasm(): Promise<BufferSource>
  readWasm(location: string | URL): Promise<BufferSource>
  /** Locks the store at `location` until the storage is closed. */
  openStorage(location: string, bindings: Bindings): Promise<Storage>
}

export async function fetchBytes(url: string | URL): Promise<ArrayBuffer> {
  const response = await fetch(url)
  if (!response.ok) throw new Error(`Cannot fetch ${url}: HTTP ${response.status}`)
  return response.arrayBuffer()
}
