/**
 * Node has no file locks, and a file that names a pid is fooled by pid reuse and by containers. A listening
 * socket is as good as a lock: the kernel closes it when its owner dies, and anyone who shares the directory
 * can tell by connecting.
 *
 * Each opener listens on a socket of its own in the directory and then probes the others. Of two openers,
 * the one that listens later finds the other alive, so both never win. Both may lose, and then try again.
 */
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { chmod, readdir, realpath, rm, symlink } from 'node:fs/promises'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { StoreLockedError } from '../errors.js'
import { codeOf } from './error-code.js'

export type Unlock = () => Promise<void>

const SOCKET_NAME = /^lock-[0-9a-f]{16}$/
/** macOS allows 104 bytes for a socket's path, and longer ones are silently cut short. */
const MAX_DIRECTORY_BYTES = 80
const ATTEMPTS = 10
const MAX_PAUSE_MS = 60

/** Loaded only when needed, so that importing the package stays quick. */
const loadCrypto = (): Promise<typeof import('node:crypto')> => import('node:crypto')

export async function lockDirectory(directory: string): Promise<Unlock> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    if (attempt > 0) await sleep(Math.random() * MAX_PAUSE_MS)
    const unlock = await (process.platform === 'win32' ? tryPipe(directory) : trySocket(directory))
    if (unlock) return unlock
  }
  throw new StoreLockedError(`The store in ${directory} is already open, in this process or another`)
}

/** A named pipe has one owner and vanishes with it, so listening is all it takes. */
async function tryPipe(directory: string): Promise<Unlock | undefined> {
  const { createHash } = await loadCrypto()
  const digest = createHash('sha256').update((await realpath(directory)).toLowerCase())
  try {
    return await listen(`\\\\.\\pipe\\minium-${digest.digest('hex')}`)
  } catch (error) {
    if (codeOf(error) === 'EADDRINUSE') return undefined
    throw error
  }
}

function trySocket(directory: string): Promise<Unlock | undefined> {
  return withShortPath(directory, async (shortPath) => {
    const name = `lock-${await randomName()}`
    const path = join(directory, name)
    const stopListening = await listen(join(shortPath, name))
    const unlock = async (): Promise<void> => {
      await stopListening()
      await rm(path, { force: true })
    }
    let won = false
    try {
      // Other users of the directory must be able to probe the socket. It carries no data.
      await chmod(path, 0o666).catch((error: unknown) => {
        if (codeOf(error) !== 'ENOENT') throw error
      })
      const others = (await readdir(shortPath)).filter((other) => SOCKET_NAME.test(other) && other !== name)
      const alive = await Promise.all(others.map((other) => probe(join(shortPath, other))))
      // A rival that probed between our bind and our listen took the socket for dead and removed it.
      won = !alive.includes(true) && existsSync(path)
      return won ? unlock : undefined
    } finally {
      if (!won) await unlock()
    }
  })
}

async function listen(path: string): Promise<Unlock> {
  const server = createServer((socket) => socket.destroy())
  // Without `exclusive`, a cluster worker's socket would belong to the primary process.
  await once(server.listen({ path, exclusive: true }), 'listening')
  // Failing to accept a probe does not weaken the lock.
  server.unref().on('error', () => {})
  return () => new Promise((resolve) => server.close(() => resolve()))
}

/** Tells whether a socket has an owner, and removes it if not. When in doubt, it has one. */
async function probe(path: string): Promise<boolean> {
  const socket = connect(path)
  try {
    await once(socket, 'connect')
    return true
  } catch (error) {
    if (codeOf(error) !== 'ECONNREFUSED' && codeOf(error) !== 'ENOENT') return true
    await rm(path, { force: true })
    return false
  } finally {
    socket.destroy()
  }
}

async function withShortPath<T>(directory: string, use: (path: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(directory) <= MAX_DIRECTORY_BYTES) return use(directory)
  // Not os.tmpdir(), which may itself be too long.
  const link = `/tmp/minium-${await randomName()}`
  await symlink(directory, link)
  try {
    return await use(link)
  } finally {
    await rm(link, { force: true })
  }
}

async function randomName(): Promise<string> {
  return (await loadCrypto()).randomBytes(8).toString('hex')
}
