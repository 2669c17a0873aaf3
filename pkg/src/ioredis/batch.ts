// A pipeline or a transaction that takes the shortcut if all of its calls can. Any other use makes it ioredis's own.
import { inherit } from '../prototypes.js'
import { addMethod, type Method, PLAIN_COMMANDS } from './methods.js'
import { loadPart } from './peer.js'
import { type Call, type Connection, exchange, isIdle, resultOf, wordsOf } from './shortcut.js'

type Pipeline = Record<string, unknown>
type Outcome = [error: unknown, result?: unknown]

const { prototype: PIPELINE } = loadPart<{ prototype: Pipeline }>('Pipeline')

const callOn = (pipeline: Pipeline, name: string, args: unknown[]): unknown =>
  (pipeline[name] as Method).apply(pipeline, args)

export class Batch {
  readonly #client: Connection
  readonly #isTransaction: boolean
  readonly #make: () => Pipeline
  readonly #calls: Call[] = []
  /** What each call was given. A transformer must not see its own result. */
  readonly #arguments: unknown[][] = []
  #real: Pipeline | undefined
  #hasRun = false

  static {
    const forwarder = new Proxy(Object.create(PIPELINE), {
      get(target, name, batch: object) {
        if (!(#client in batch)) return Reflect.get(target, name, batch)
        const real = (batch as Batch).#toReal()
        const value = Reflect.get(real, name)
        return typeof value === 'function' ? value.bind(real) : value
      },
    })
    Object.setPrototypeOf(Batch.prototype, forwarder)
    inherit(Batch.prototype, (methods) => {
      for (const name of PLAIN_COMMANDS) {
        addMethod(methods, name, function (this: Batch, ...args: unknown[]): unknown {
          // An object may change before it is read again.
          const isFixed = !this.#real && args.every((arg) => Object(arg) !== arg)
          const words = isFixed ? wordsOf(name, args) : undefined
          if (!words) return callOn(this.#toReal(), name, args)
          this.#calls.push([name, words])
          this.#arguments.push(args)
          return this
        })
      }
    })
  }

  /** `make` gives ioredis's own, empty. */
  constructor(client: Connection, isTransaction: boolean, make: () => Pipeline) {
    this.#client = client
    this.#isTransaction = isTransaction
    this.#make = make
  }

  #toReal(): Pipeline {
    if (!this.#real) {
      const real = this.#make()
      for (const [at, [name]] of this.#calls.entries()) callOn(real, name, this.#arguments[at] ?? [])
      this.#real = real
    }
    return this.#real
  }

  exec(...args: unknown[]): unknown {
    const client = this.#client
    const usual = (): unknown => callOn(this.#toReal(), 'exec', args)
    const calls = this.#calls
    if (this.#real || this.#hasRun || args.length > 0 || calls.length === 0 || !isIdle(client)) return usual()
    this.#hasRun = true
    const replies = exchange(client, this.#isTransaction ? [['multi', []], ...calls, ['exec', []]] : calls)
    if (!replies) return client.stream.repeat(usual)
    const own = (this.#isTransaction ? replies.at(-1) : replies) as unknown[] | null
    return Promise.resolve(own && calls.map(([name], at) => this.#outcomeOf(name, own[at])))
  }

  #outcomeOf(name: string, reply: unknown): Outcome {
    try {
      return [null, resultOf(this.#client, name, reply)]
    } catch (error) {
      return [error]
    }
  }
}
