/** What a wire tells its user. It never does so from inside one of its own `write`, `end` or `close`. */
export interface WireListener {
  /** The listener may keep the bytes. */
  data(bytes: Uint8Array): void
  /** Follows a `write` that returned false, once there is room again. */
  drain(): void
  /** The other side has no more to send, but may still read. */
  end(): void
  /** Comes once, and last. */
  close(error?: Error): void
}

/** A stream of bytes in both directions: a socket, a WebSocket, or one of a relay's streams. */
export interface Wire {
  /** The address of each end, for CLIENT LIST. */
  readonly peer: string
  readonly local: string
  /** It finds out by itself if the other side has gone, and that side would be woken by a heartbeat. */
  readonly isWatched?: boolean
  /** Nothing is lost before the first call. A later call replaces the listener, and ends a pause. */
  listen(listener: WireListener): void
  /** Takes a copy of the bytes. False asks the caller to wait for `drain`. */
  write(bytes: Uint8Array): boolean
  /** Comes before the replies to its bytes, if those have given the engine more to do, such as messages for others. */
  expectMore?(): void
  /** Holds `data` back, and in time the other side's writes. */
  pause(): void
  resume(): void
  /** Tells the other side that nothing more will be written. */
  end(): void
  /** Closes once what was written has gone, or the other side has stopped taking it. */
  close(): void
  destroy(): void
}

/** How long a closing wire waits for a reader that takes nothing. */
export const LINGER_MS = 30_000

export const UNHEARD: WireListener = { data() {}, drain() {}, end() {}, close() {} }

/** Joins two wires, each of which is read only as fast as the other is written. */
export function splice(client: Wire, server: Wire): void {
  const forward = (from: Wire, to: Wire, end: () => void): void =>
    from.listen({
      data: (bytes) => to.write(bytes) || from.pause(),
      drain: () => to.resume(),
      end,
      close: () => to.close(),
    })
  // A client that has stopped sending still gets its replies. A server that has is done.
  forward(client, server, () => server.end())
  forward(server, client, () => server.close())
}
