import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Minium } from '../api.js'
import { StoreClosedError } from '../errors.js'
import { SocketWire } from '../node/socket-wire.js'
import { servingOf } from '../session/serving.js'
import { storeAt } from './addresses.js'

const paths = new WeakMap<Minium, Promise<string>>()
const folders = new Set<string>()

function remove(folder: string): void {
  rmSync(folder, { recursive: true, force: true })
  folders.delete(folder)
  if (folders.size === 0) process.off('exit', removeAll)
}

function removeAll(): void {
  for (const folder of folders) remove(folder)
}

async function listen(db: Minium): Promise<string> {
  const { acceptor, ended } = servingOf(db)
  const accept = await acceptor()
  // Only its owner can enter the folder, so other users cannot reach the store.
  const folder = mkdtempSync(join(tmpdir(), 'minium-'))
  if (folders.size === 0) process.on('exit', removeAll)
  folders.add(folder)
  const path = join(process.platform === 'win32' ? '\\\\?\\pipe' : '', folder, 'redis.sock')
  const server = createServer({ allowHalfOpen: true }, (socket) =>
    accept(new SocketWire(socket.unref(), path)),
  )
  await once(server.unref().listen(path), 'listening')
  ended.then(() => {
    server.close()
    remove(folder)
  })
  return path
}

/**
 * Serves a store on a Unix socket until it closes, for clients that take no stream. The result is node-redis's
 * `socket` option. The default is the store that `new Redis()` uses.
 */
export async function socketFor(store?: Minium): Promise<{ path: string; tls: false }> {
  const db = store ?? (await storeAt())
  if (!servingOf(db).isOpen()) throw new StoreClosedError('The store is closed')
  const path = paths.get(db) ?? listen(db)
  paths.set(db, path)
  return { path: await path, tls: false }
}
