import { ReplyError } from '../errors.js'
import type { Wire } from '../net/wire.js'
import type { SocketOwner } from '../remote/resp-socket.js'
import { RespSocket } from '../remote/resp-socket.js'
import type { MessageHandler } from '../resp/reply-queue.js'
import type { Word } from '../resp/words.js'
import { newCall, outcomeOf } from '../session/call.js'
import { BY_NAME } from '../table/spec.js'
import { Refusal } from './request.js'

/** As JSON, replies can be six times as long, and they are held whole. */
const MAX_REPLY_BYTES = 32 * 1024 * 1024
const TOO_LONG = `ERR the replies to a request can have ${MAX_REPLY_BYTES} bytes at the most: its commands may have run`
const LOST = 'ERR the connection to the store was lost: the command may have run'
const EMPTY_LINE = Uint8Array.of(0x0d, 0x0a)

/** The connection of one request. */
export class RestConnection {
  readonly wire: Wire
  #onEnd: (() => void) | undefined
  #onMessage: MessageHandler | undefined
  readonly #socket: RespSocket
  #loss: Refusal | undefined
  #room = MAX_REPLY_BYTES

  constructor(wire: Wire) {
    this.wire = wire
    const owner: SocketOwner = {
      onMessage: (message) => this.#onMessage?.(message),
      answered() {},
      received: (length) => {
        this.#room -= length
        if (this.#room < 0) throw new Refusal(413, TOO_LONG)
      },
      mayPing: () => false,
      lost: (unanswered, cause) => {
        this.#loss = cause instanceof Refusal ? cause : new Refusal(502, LOST)
        for (const call of unanswered) call.reject(this.#loss)
        this.#onEnd?.()
      },
    }
    this.#socket = new RespSocket(wire, owner)
  }

  listen(onMessage: MessageHandler, onEnd: () => void): void {
    if (this.#loss) onEnd()
    this.#onMessage = onMessage
    this.#onEnd = onEnd
    // Messages are passed on as they come.
    this.#room = Infinity
  }

  /** Answers the store's probes of a blocked command, each once `probe` has found the client: see src/server/probes.rs. */
  answerProbes(probe: () => Promise<boolean>): void {
    this.#onMessage = async () => (await probe()) && this.wire.write(EMPTY_LINE)
  }

  /** Resolves to the reply, with bytes for strings, or to a `ReplyError`. */
  async ask(words: readonly Word[]): Promise<unknown> {
    if (this.#loss) throw this.#loss
    const call = newCall(BY_NAME, words, true)
    const outcome = outcomeOf(call)
    this.#socket.write(call)
    return outcome.catch((error: unknown) => {
      if (error instanceof ReplyError) return error
      throw error
    })
  }

  /**
   * Any page can make a browser follow a URL, but not add a header. So where the store has no password, any token
   * will do in the header, and none in the URL.
   */
  async logIn(token: string, isInHeader: boolean): Promise<void> {
    const reply = await this.ask(['AUTH', token])
    if (!(reply instanceof ReplyError)) return
    const hasNoPassword = reply.message.includes('without any password')
    const [, user, password = ''] = (isInHeader && /^([^:]+):(.*)$/.exec(token)) || []
    if (hasNoPassword || reply.message.startsWith('WRONGPASS')) {
      const isIn = user ? !((await this.ask(['AUTH', user, password])) instanceof ReplyError) : hasNoPassword
      if (isIn && isInHeader) return
      throw new Refusal(401, 'WRONGPASS invalid token')
    }
    throw new Refusal(reply.message.startsWith('DENIED') ? 403 : 503, reply.message)
  }

  /** The store takes it for a password, or else asks its `authenticate`. */
  async logInWithToken(token: string): Promise<void> {
    const reply = await this.ask(['MINIUM', 'TOKEN', token])
    if (!(reply instanceof ReplyError)) return
    if (reply.message.startsWith('WRONGPASS')) throw new Refusal(401, reply.message)
    // Where the command has been disabled, the error quotes its arguments.
    throw new Refusal(503, reply.message.replace(/, with args.*/s, ''))
  }

  readonly end = (): void => this.#socket.drop(new Error('the request has ended'))
}
