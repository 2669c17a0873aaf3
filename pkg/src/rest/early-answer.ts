import { encoder } from '../text.js'

/** A write to a client that has gone still succeeds. It takes the next ones to fail, and the failure to come back. */
const WRITES_PER_PROBE = 4
const PAUSE_MS = 5
/** A response whose spaces are not taken for this long has no reader. */
const PATIENCE_MS = 10_000
/** How often the client of a blocked command is probed, even if nothing could serve it. */
const HEARTBEAT_MS = 15_000

/**
 * A response that starts before its result is known, for a host that learns only from a write that the client has
 * gone. What it writes meanwhile is spaces, which JSON allows in front of a value.
 */
export class EarlyAnswer {
  /** Resolves at the first probe. From then on, the result must go to `finish`. */
  readonly body: Promise<ReadableStream<Uint8Array>>
  readonly #onGone: () => void
  readonly #heartbeat = setInterval(() => this.probe(), HEARTBEAT_MS)
  #start: (() => void) | undefined
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined
  #isOver = false
  #isPulling = false
  #onPull: (() => void) | undefined
  #probes = Promise.resolve(true)

  constructor(onGone: () => void) {
    this.#onGone = onGone
    this.body = new Promise((resolve) => {
      this.#start = () => resolve(this.#newStream())
    })
  }

  #newStream(): ReadableStream<Uint8Array> {
    const source: UnderlyingDefaultSource<Uint8Array> = {
      start: (controller) => {
        this.#controller = controller
      },
      pull: () => {
        this.#isPulling = true
        this.#onPull?.()
      },
      cancel: () => {
        this.#controller = undefined
        this.#onGone()
        this.finish('')
      },
    }
    return new ReadableStream(source, { highWaterMark: 0 })
  }

  /** Resolves to whether the client is still there, and waiting. */
  probe(): Promise<boolean> {
    this.#probes = this.#probes.then(async () => {
      if (this.#isOver) return false
      this.#start?.()
      this.#start = undefined
      for (let writes = 0; writes < WRITES_PER_PROBE && (await this.#isRead()); writes++) {
        this.#isPulling = false
        this.#controller?.enqueue(encoder.encode(' '))
        await new Promise((resolve) => setTimeout(resolve, PAUSE_MS))
      }
      return this.#isRead()
    })
    return this.#probes
  }

  /** Waits until the runtime has taken all that was written. */
  async #isRead(): Promise<boolean> {
    if (this.#isPulling || this.#isOver) return !this.#isOver
    const timer = setTimeout(this.#onGone, PATIENCE_MS)
    await new Promise<void>((resolve) => {
      this.#onPull = resolve
    })
    clearTimeout(timer)
    return !this.#isOver
  }

  finish(json: string): void {
    if (this.#isOver) return
    this.#isOver = true
    clearInterval(this.#heartbeat)
    this.#controller?.enqueue(encoder.encode(json))
    this.#controller?.close()
    this.#onPull?.()
  }
}
