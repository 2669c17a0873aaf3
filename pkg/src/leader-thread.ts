// The worker that leads for a tab with `worker: true`: see tabs/worker-leader.ts.
import { instantiate } from './engine/instance.js'
import * as network from './engine/network.js'
import { initialize, ownEngine, type Recipe } from './engine/starting.js'
import { dialFromBrowser } from './net/browser-socket.js'
import { Fenced } from './tabs/database.js'
import { Leader } from './tabs/leader.js'
import { Names } from './tabs/locks.js'
import type { Failure, FromWorker, ToWorker } from './tabs/worker-messages.js'

const tell = (...message: FromWorker): void => postMessage(message)
const term = new AbortController()
let leader: Leader | undefined

function describe({ name, message, cause }: Error): Failure {
  if (!(cause instanceof Error)) return { name, message }
  return {
    name,
    message,
    cause: { name: cause.name, message: cause.message, isFenced: cause instanceof Fenced },
  }
}

function lead(name: string, creates: boolean, { options, preload, module }: Recipe): Leader {
  const own: Leader = new Leader(
    {
      names: new Names(name),
      creates,
      newInstance: async () =>
        initialize(await (module ? instantiate(module) : ownEngine(preload)), options, Date.now),
      networking: { dial: dialFromBrowser, loadNetwork: async () => network },
      onProgress: () => tell('state', own.id, own.hasServed),
    },
    term.signal,
  )
  own.ended.then((failure) => tell('ended', failure && describe(failure)))
  return own
}

addEventListener('message', ({ data }: MessageEvent<ToWorker>) => {
  if (data[0] === 'lead') leader = lead(data[1], data[2], data[3])
  // Its failure is told by `ended`.
  else if (data[0] === 'close' && leader?.store) leader.close().catch(() => {})
  else if (data[0] !== 'module') {
    leader?.resign()
    term.abort()
  }
})
