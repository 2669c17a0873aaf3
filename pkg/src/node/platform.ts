import { readFile } from 'node:fs/promises'
import { fetchBytes, type Platform } from '../platform.js'
import { FileStorage } from './file-storage.js'

export const nodePlatform: Platform = {
  describe: () => ({ runtime: 'node', pid: process.pid }),
  cpuTime() {
    const { user, system } = process.cpuUsage()
    return [user, system]
  },
  locationOption: 'dir',
  // Relative to the bundle in dist/.
  ownWasm: () => readFile(new URL('./minium.wasm', import.meta.url)),
  readWasm(location) {
    const text = String(location)
    if (/^https?:/.test(text)) return fetchBytes(text)
    return readFile(text.startsWith('file:') ? new URL(text) : text)
  },
  openStorage: (directory) => FileStorage.open(directory),
}
