// One I/O thread of a server: see node/io-threads.ts.
import { once } from 'node:events'
import { type MessagePort, parentPort, workerData } from 'node:worker_threads'
import { Multiplexer } from './net/multiplexer.js'
import { splice } from './net/wire.js'
import type { ThreadData } from './node/io-threads.js'
import { listen } from './node/listeners.js'
import { PortWire } from './node/port-wire.js'

const parent = parentPort as MessagePort
const { plan, port } = workerData as ThreadData
const engine = new Multiplexer(new PortWire(port), { isLocal: true })
const { stop, servers, ...addresses } = await listen(plan, (client) =>
  splice(client, engine.open(client.peer, client.local)),
)
parent.postMessage(addresses)
await once(parent, 'message')
await stop()
// This ends only the thread.
process.exit()
