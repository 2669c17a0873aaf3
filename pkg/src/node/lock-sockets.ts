// The sockets of a directory's lock. The kernel closes one when its owner dies, and others can tell by connecting.
import { once } from 'node:events'
import { chmod, realpath, rm, stat, symlink } from 'node:fs/promises'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { codeOf } from './error-code.js'
import { digestOf, randomId } from './lock-scope.js'

export type Close = () => Promise<void>
export type Answer = 'alive' | 'dead' | 'unclear'

/** macOS allows 104 bytes for a socket's path, and longer ones are silently cut short. */
const MAX_DIRECTORY_BYTES = 80

export async function listen(path: string): Promise<Close> {
  const server = createServer((socket) => socket.destroy())
  // Without `exclusive`, a cluster worker's socket would belong to the primary process.
  await once(server.listen({ path, exclusive: true }), 'listening')
  // Failing to accept a probe does not weaken the lock.
  server.unref().on('error', () => {})
  return () => new Promise((resolve) => server.close(() => resolve()))
}

export async function probe(path: string): Promise<Answer> {
  let socket: ReturnType<typeof connect> | undefined
  try {
    socket = connect(path)
    await once(socket, 'connect')
    return 'alive'
  } catch (error) {
    return codeOf(error) === 'ECONNREFUSED' || codeOf(error) === 'ENOENT' ? 'dead' : 'unclear'
  } finally {
    socket?.destroy()
  }
}

export function listenIn(directory: string, name: string): Promise<Close> {
  return withShortPath(directory, async (shortPath) => {
    const close = await listen(join(shortPath, name))
    // So that other users of the directory can probe it. It carries no data. A container's bind mount on macOS
    // refuses this, and then they go by the lease.
    await chmod(join(directory, name), 0o666).catch(() => {})
    return close
  })
}

export function probeIn(directory: string, name: string): Promise<Answer> {
  return withShortPath(directory, (shortPath) => probe(join(shortPath, name))).catch(() => 'unclear')
}

/** The address of a socket that stands for the directory and needs no file, where the system has such. */
export async function fileless(directory: string): Promise<string | undefined> {
  const path = await realpath(directory)
  if (process.platform === 'win32') return `\\\\.\\pipe\\minium-${await digestOf(path.toLowerCase())}`
  if (process.platform !== 'linux') return undefined
  // Containers can share a network and have different directories at one path.
  const { dev, ino } = await stat(path)
  return `\0minium-${await digestOf(`${dev} ${ino} ${path}`)}`
}

async function withShortPath<T>(directory: string, use: (path: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(directory) <= MAX_DIRECTORY_BYTES) return use(directory)
  // Not os.tmpdir(), which may itself be too long.
  const link = `/tmp/minium-${await randomId()}`
  await symlink(directory, link)
  try {
    return await use(link)
  } finally {
    await rm(link, { force: true })
  }
}
