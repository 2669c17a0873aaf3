import { type Carrier, MessageWire } from '../net/message-wire.js'
import type { ConnectionStub } from './stub.js'

/** A Worker's end of a connection to an object. A write that has returned grants its bytes again. */
export class RpcWire extends MessageWire {
  /** The read that is always under way fails if the object does. */
  readonly isWatched = true

  constructor(remote: ConnectionStub) {
    const fail = (error: Error): void => this.destroy(error)
    const carrier: Carrier = {
      hasCredit: true,
      send: (bytes) => {
        const { length } = bytes
        remote.write(bytes.slice()).then(() => this.granted(length), fail)
        return true
      },
      grant() {},
      end: () => void remote.end().catch(fail),
      close() {
        // To dispose of the stub is not enough while a read is under way.
        remote.close().catch(() => {})
        remote[Symbol.dispose]()
      },
    }
    super(carrier, 'object:0', 'worker:0')
    readAll(remote, (bytes) => this.received(bytes)).then(() => this.destroy(), fail)
  }
}

/** Resolves when the object has closed the connection. */
export async function readAll(remote: ConnectionStub, take: (bytes: Uint8Array) => void): Promise<void> {
  for (let pieces = await remote.read(); pieces.length > 0; pieces = await remote.read())
    for (const piece of pieces) take(piece)
}
