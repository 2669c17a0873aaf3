// The option `worker`. The tab still holds the lock and decides when to lead, but its leader runs in a worker.
import script from 'built:leader-script'
import { withModule } from '../engine/parts.js'
import type { Recipe } from '../engine/starting.js'
import { ENGINE_ERRORS, StorageError, StoreCrashedError, StoreUnsupportedError } from '../errors.js'
import { Fenced } from './database.js'
import type { Leading } from './leader.js'
import type { Failure, FromWorker, ToWorker } from './worker-messages.js'

const ERRORS: typeof ENGINE_ERRORS = { ...ENGINE_ERRORS, StoreCrashedError, StoreUnsupportedError }

const REFUSED = 'The worker could not start. A Content Security Policy must allow it, with worker-src blob:'

/** The script is text in this module, since not every bundler would emit a file of its own. */
let url: string | undefined

function errorOf({ name, message, cause }: Failure): Error {
  const inner = cause?.isFenced
    ? new Fenced()
    : cause && Object.assign(new Error(cause.message), { name: cause.name })
  return new (ERRORS[name] ?? StorageError)(message, inner && { cause: inner })
}

export class WorkerLeader implements Leading {
  id = 0
  hasServed = false
  readonly ended: Promise<Error | undefined>
  #worker: Worker | undefined

  constructor(name: string, creates: boolean, recipe: Recipe, until: AbortSignal) {
    this.ended = new Promise<Error | undefined>((onEnded) => {
      url ??= URL.createObjectURL(new Blob([script], { type: 'text/javascript' }))
      const worker = new Worker(url, { name: `Minium ${name}` })
      this.#worker = worker
      worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
        if (data[0] === 'ended') onEnded(data[1] && errorOf(data[1]))
        else if (data[0] === 'state') [, this.id, this.hasServed] = data
        else this.#send(data[1])
      }
      // Only an error that the script has thrown has a message.
      worker.onerror = ({ message }) =>
        onEnded(
          message
            ? new StoreCrashedError(`The worker crashed: ${message}`)
            : new StoreUnsupportedError(REFUSED),
        )
      this.#tell('lead', name, creates, recipe)
    })
      .catch((cause: unknown) => new StoreUnsupportedError(REFUSED, { cause }))
      .finally(() => this.#worker?.terminate())
    until.addEventListener('abort', () => this.resign())
  }

  #tell(...message: ToWorker): void {
    this.#worker?.postMessage(message)
  }

  #send(part: Parameters<typeof withModule>[0]): void {
    withModule(part, (module) => this.#tell('module', part, module)).catch(({ cause, message }: Error) =>
      this.#tell('module', part, (cause as Error | undefined)?.message ?? message),
    )
  }

  resign(): void {
    this.#tell('resign')
  }

  async close(): Promise<void> {
    this.#tell('close')
    const failure = await this.ended
    if (failure && this.hasServed) throw failure
  }
}
