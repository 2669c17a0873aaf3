import { Multiplexer } from '../net/multiplexer.js'
import { splice, type Wire } from '../net/wire.js'
import { type Admission, guardWith, rejectClient } from './gate.js'
import { DEFAULT_HTTP_PORT, DEFAULT_PORT, readFlags, runProxy } from './proxy.js'

/** Hands each client to a store that has dialled in. */
export function relay(args: string[]): Promise<void> {
  const { plan, flag } = readFlags(args, ['token'])
  const token = flag('token') ?? process.env.MINIUM_TOKEN
  if (!token) throw new Error('relay needs --token, or MINIUM_TOKEN in the environment')

  // The latest serves, so a store that dials again need not wait for its dead link to be noticed.
  let stores: Multiplexer[] = []

  async function addStore(wire: Wire, { reply, early }: Admission): Promise<void> {
    wire.write(reply)
    const multiplexer = new Multiplexer(wire, { early })
    stores.push(multiplexer)
    console.log(`A store has joined from ${wire.peer}`)
    await multiplexer.closed
    stores = stores.filter((other) => other !== multiplexer)
    console.log(`The store at ${wire.peer} has left`)
  }

  function addClient(client: Wire, { reply, early }: Admission): void {
    const stream = stores.at(-1)?.open(client.peer, client.local)
    if (stream) {
      client.write(reply)
      stream.write(early)
      splice(client, stream)
    } else rejectClient(client, 'no store is exposed at this relay')
  }

  const ports = { port: plan.port ?? DEFAULT_PORT, httpPort: plan.httpPort ?? DEFAULT_HTTP_PORT }
  return runProxy({ ...plan, ...ports, isOpen: false }, (wire) =>
    guardWith(token, wire, (admission) => (admission.isStore ? addStore : addClient)(wire, admission)),
  )
}
