import { isIPv6, type Socket } from 'node:net'
import { LINGER_MS, UNHEARD, type Wire, type WireListener } from '../net/wire.js'

export const TCP_OPTIONS = { noDelay: true, keepAlive: true, keepAliveInitialDelay: 300_000 }

const FULL_READ = 64 * 1024
const MAX_TURN_MS = 2

export function formatAddress(host: string | undefined, port: number | undefined): string {
  return isIPv6(host ?? '') ? `[${host}]:${port}` : `${host}:${port}`
}

/** `path` is that of the Unix socket, if it is one. */
export function addressesOf(socket: Socket, path?: string): { peer: string; local: string } {
  return {
    peer: formatAddress(path ?? socket.remoteAddress, socket.remotePort ?? 0),
    local: formatAddress(path ?? socket.localAddress, socket.localPort ?? 0),
  }
}

/** Node's pool makes this much quicker than `slice` for a short reply. */
export function pooledCopy(bytes: Uint8Array): Buffer {
  const copy = Buffer.allocUnsafe(bytes.length)
  copy.set(bytes)
  return copy
}

/** The socket that was read last. */
let lastRead: Socket | undefined
const corked: Socket[] = []

/**
 * Holds a socket's writes until the event loop has read all that are ready. Each write may have to wake the client's
 * process, and one that is already awake costs far less.
 */
function corkForTurn(socket: Socket): void {
  socket.cork()
  if (corked.push(socket) === 1) setImmediate(uncorkAll)
}

function uncorkAll(): void {
  for (const socket of corked.splice(0)) socket.uncork()
}

/** A TCP, TLS or Unix socket, which must allow half-open connections. */
export class SocketWire implements Wire {
  readonly peer: string
  readonly local: string
  readonly #socket: Socket
  #listener = UNHEARD
  #error: Error | undefined
  #hasEnded = false
  #isClosed = false
  #isPaused = true
  /** It is passing on a read, and other sockets are busy too. A lone client would only be kept waiting. */
  #isInCrowd = false
  /** When a read first filled Node's buffer in this turn of the event loop. */
  #turnStart: number | undefined

  constructor(socket: Socket, path?: string) {
    const { peer, local } = addressesOf(socket, path)
    this.peer = peer
    this.local = local
    this.#socket = socket.pause()
    socket.on('data', (bytes: Buffer) => this.#take(bytes))
    socket.on('drain', () => this.#listener.drain())
    socket.on('error', (error) => {
      this.#error = error
    })
    socket.on('end', () => {
      this.#hasEnded = true
      this.#listener.end()
    })
    socket.on('close', () => {
      this.#isClosed = true
      if (lastRead === socket) lastRead = undefined
      this.#listener.close(this.#error)
    })
  }

  /** Node would go on to read 2 MB in one turn of the event loop, while all else waits. */
  #take(bytes: Buffer): void {
    const isFull = bytes.length >= FULL_READ
    if (isFull && this.#turnStart === undefined) {
      this.#turnStart = performance.now()
      setImmediate(() => {
        this.#turnStart = undefined
        if (!this.#isPaused) this.#socket.resume()
      })
    }
    this.#isInCrowd = lastRead !== this.#socket
    lastRead = this.#socket
    this.#listener.data(bytes)
    this.#isInCrowd = false
    if (isFull && performance.now() - (this.#turnStart as number) > MAX_TURN_MS) this.#socket.pause()
  }

  listen(listener: WireListener): void {
    this.#listener = listener
    // These come even to a socket that is paused.
    if (this.#isClosed) queueMicrotask(() => listener.close(this.#error))
    else if (this.#hasEnded) queueMicrotask(() => listener.end())
    this.resume()
  }

  write(bytes: Uint8Array): boolean {
    if (this.#isInCrowd) corkForTurn(this.#socket)
    return !this.#socket.writable || this.#socket.write(pooledCopy(bytes))
  }

  pause(): void {
    this.#isPaused = true
    this.#socket.pause()
  }

  resume(): void {
    this.#isPaused = false
    this.#socket.resume()
  }

  end(): void {
    this.#socket.end()
  }

  close(): void {
    this.#socket.setTimeout(LINGER_MS, () => this.destroy()).destroySoon()
  }

  destroy(): void {
    uncorkAll()
    this.#socket.destroy()
  }
}
