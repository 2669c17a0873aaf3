import { type Carrier, MessageWire } from './message-wire.js'
import type { Wire } from './wire.js'

/** Two wires in this process, each the other's far side. The addresses are as the server sees them. */
export function pipe(peer: string, local: string): { client: Wire; server: Wire } {
  const carrierTo = (other: () => MessageWire): Carrier => ({
    hasCredit: true,
    send(bytes) {
      const copy = new Uint8Array(bytes)
      queueMicrotask(() => other().received(copy))
      return true
    },
    grant: (bytes) => queueMicrotask(() => other().granted(bytes)),
    end: () => queueMicrotask(() => other().ended()),
    close: () => queueMicrotask(() => other().closed()),
  })
  const client: MessageWire = new MessageWire(
    carrierTo(() => server),
    local,
    peer,
  )
  const server: MessageWire = new MessageWire(
    carrierTo(() => client),
    peer,
    local,
  )
  return { client, server }
}
