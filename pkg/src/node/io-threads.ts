// The setting `io-threads`. Other threads own the sockets, and this one gets each client as a stream of RESP.
import { existsSync } from 'node:fs'
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads'
import { Multiplexer } from '../net/multiplexer.js'
import type { Wire } from '../net/wire.js'
import { type Addresses, type Listening, type ListenPlan, listen } from './listeners.js'
import { PortWire } from './port-wire.js'

/** What a thread starts with. It answers with its `Addresses`, and takes any message as the order to stop. */
export interface ThreadData {
  plan: ListenPlan
  port: MessagePort
}

type Accept = (wire: Wire) => void

interface Events {
  warn(line: string): void
  /** A thread has crashed, and its clients and its ports are gone. */
  onFailure(error: Error): void
}

/** Node cannot hand a socket to another thread. So several must listen on one port, and the system deals out the clients. */
function canSharePorts(): boolean {
  const version = process.versions.node
  const isAtLeast = (oldest: string): boolean => version.localeCompare(oldest, 'en', { numeric: true }) >= 0
  return process.platform === 'linux' && isAtLeast('22.12') && !version.startsWith('23.0.')
}

async function startThread(file: URL, plan: ListenPlan, accept: Accept, events: Events): Promise<Listening> {
  const { port1, port2 } = new MessageChannel()
  const workerData: ThreadData = { plan, port: port2 }
  // The flags of the user's program, such as a loader, are not for this file.
  const worker = new Worker(file, { workerData, transferList: [port2], execArgv: [] })
  const exited = new Promise((resolve) => worker.once('exit', resolve))
  new Multiplexer(new PortWire(port1), { accept, isLocal: true })
  const addresses = await new Promise<Addresses>((resolve, reject) => {
    worker.once('message', resolve).once('error', reject)
  })
  worker.on('error', events.onFailure)
  const stop = async (): Promise<void> => {
    worker.postMessage('stop')
    await exited
  }
  return { ...addresses, stop }
}

/** Listens with this many threads besides the engine's, or with as many as the runtime allows. */
export async function listenInThreads(
  count: number,
  plan: ListenPlan,
  accept: Accept,
  events: Events,
): Promise<Listening> {
  const file = new URL('io-thread.js', import.meta.url)
  if (file.protocol !== 'file:' || !existsSync(file)) {
    events.warn(
      'minium: io-threads has no effect, since the package has been bundled without its io-thread.js',
    )
    return listen(plan, accept)
  }
  if (count === 1 || (plan.port ?? plan.httpPort) === undefined)
    return startThread(file, plan, accept, events)
  if (!canSharePorts()) {
    events.warn('minium: one thread does all I/O, since more need Linux and Node 22.12 or newer')
    return startThread(file, plan, accept, events)
  }
  // Shared ports would not tell that another server has them.
  const probe = await listen(plan, (wire) => wire.destroy())
  await probe.stop()
  const shared = { ...plan, port: probe.port, httpPort: probe.httpPort, sharesPorts: true }
  const plans = Array.from({ length: count }, (_, at) => (at === 0 ? shared : { ...shared, socket: '' }))
  const outcomes = await Promise.allSettled(plans.map((own) => startThread(file, own, accept, events)))
  const threads = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []))
  const stop = async (): Promise<void> => void (await Promise.all(threads.map((thread) => thread.stop())))
  const failure = outcomes.find((outcome) => outcome.status === 'rejected')
  if (!failure) return { ...probe, stop }
  await stop()
  throw failure.reason
}
