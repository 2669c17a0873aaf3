// A RESP client that keeps each reply's bytes. In its strings, one character is one byte.
import { once } from 'node:events'
import { connect } from 'node:net'
import { HOST } from '../../scripts/lib/servers.mjs'

const SILENCE_LIMIT_MS = 30_000
const MARK = '(end of turn)'
const CHILDREN_PER_ITEM = { '*': 1, '~': 1, '>': 1, '%': 2 }

/** The reply `{ type, raw, text, items? }` that starts at `start`, or undefined if it is incomplete. */
export function parse(input, start) {
  const lineEnd = input.indexOf('\r\n', start)
  if (lineEnd < 0) return undefined
  const type = input[start]
  let text = input.slice(start + 1, lineEnd)
  let end = lineEnd + 2
  let items
  if ('$=!'.includes(type) && text !== '-1') {
    end += Number(text) + 2
    if (end > input.length) return undefined
    text = input.slice(lineEnd + 2, end - 2)
  } else if (type in CHILDREN_PER_ITEM && text !== '-1') {
    items = []
    while (items.length < Number(text) * CHILDREN_PER_ITEM[type]) {
      const item = parse(input, end)
      if (!item) return undefined
      items.push(item)
      end += item.raw.length
    }
  }
  return { type, raw: input.slice(start, end), text, items }
}

/** Calls made in one turn of the event loop go out as one pipeline. */
export class RespClient {
  /** RESP3 push messages, oldest first. */
  pushes = []
  #socket
  #input = ''
  #waiting = []
  #transcript
  #failure

  static async connect(port) {
    const socket = connect({ host: HOST, port, noDelay: true })
    await once(socket, 'connect')
    return new RespClient(socket)
  }

  constructor(socket) {
    this.#socket = socket
    socket.setEncoding('latin1').setTimeout(SILENCE_LIMIT_MS)
    socket.on('data', (chunk) => this.#receive(chunk))
    socket.on('timeout', () => this.#waiting.length > 0 && socket.destroy(new Error('no reply came')))
    socket.on('error', (error) => this.#fail(error))
    socket.on('close', () => this.#fail(new Error('the connection was closed')))
  }

  call(...args) {
    this.#write(args)
    return this.nextReply()
  }

  #write(args) {
    if (!this.#socket.writableCorked) {
      this.#socket.cork()
      process.nextTick(() => this.#socket.uncork())
    }
    const bulks = args.map((arg) => `$${String(arg).length}\r\n${arg}\r\n`)
    this.#socket.write(`*${args.length}\r\n${bulks.join('')}`, 'latin1')
  }

  /** Waits for a reply without sending anything, as a subscriber does in RESP2. */
  nextReply() {
    if (this.#failure) return Promise.reject(this.#failure)
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }))
  }

  /**
   * Sends the commands with a PING at `pingAt` among them, and resolves to all that comes before its reply:
   * replies and messages alike. From the first use on, whatever comes in between is kept for the next.
   */
  async transcribe(commands, pingAt = commands.length) {
    this.#transcript ??= []
    for (const args of commands.toSpliced(pingAt, 0, ['PING', MARK])) this.#write(args)
    return this.nextReply()
  }

  close() {
    this.#socket.destroy()
  }

  #receive(chunk) {
    this.#input += chunk
    let used = 0
    for (let reply = parse(this.#input, 0); reply; reply = parse(this.#input, used)) {
      used += reply.raw.length
      if (this.#transcript && (reply.items?.[1] ?? reply).text === MARK)
        this.#waiting.shift().resolve(this.#transcript.splice(0))
      else if (this.#transcript) this.#transcript.push(reply)
      else if (reply.type === '>') this.pushes.push(reply)
      else if (this.#waiting.length > 0) this.#waiting.shift().resolve(reply)
      else
        this.#socket.destroy(
          new Error(
            `a reply came unasked, at the end of ${JSON.stringify(this.#input.slice(0, used).slice(-2000))}`,
          ),
        )
    }
    this.#input = this.#input.slice(used)
  }

  #fail(error) {
    this.#failure ??= error
    for (const { reject } of this.#waiting.splice(0)) reject(this.#failure)
  }
}

/** A connection that is closed when the test ends. */
export async function respClientFor(t, port) {
  const client = await RespClient.connect(port)
  t.after(() => client.close())
  return client
}
