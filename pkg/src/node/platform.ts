import { existsSync } from 'node:fs'
import { readFile, statfs } from 'node:fs/promises'
import { resolve } from 'node:path'
import * as network from '../engine/network.js'
import { StoreDeletedError } from '../errors.js'
import { fetchBytes, type Platform } from '../platform.js'
import { dial } from './dial.js'
import { FileStorage, listStreams } from './file-storage.js'

export const nodePlatform: Platform = {
  describe: () => ({ runtime: 'node', pid: process.pid }),
  cpuTime() {
    const { user, system } = process.cpuUsage()
    return [user, system]
  },
  locationOption: 'dir',
  resolve,
  readWasm(location) {
    const text = String(location)
    if (/^https?:/.test(text)) return fetchBytes(text)
    return readFile(text.startsWith('file:') ? new URL(text) : text)
  },
  async openStorage(directory, _, create) {
    if (!create && !existsSync(directory)) throw new StoreDeletedError(`${directory} does not exist`)
    return FileStorage.open(directory)
  },
  async deleteStorage(directory) {
    if (!existsSync(directory)) return
    const storage = await FileStorage.open(directory)
    try {
      await storage.write((await storage.list()).map(([name]) => ({ op: 'remove', name })))
    } finally {
      await storage.close()
    }
  },
  dial,
  loadNetwork: async () => network,
  persist: async () => true,
  async estimate(directory) {
    const [streams, { bavail, bsize }] = await Promise.all([listStreams(directory), statfs(directory)])
    const usage = streams.reduce((sum, [, length]) => sum + length, 0)
    return { usage, quota: usage + bavail * bsize }
  },
}
