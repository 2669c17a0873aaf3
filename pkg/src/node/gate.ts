import { createHash, timingSafeEqual } from 'node:crypto'
import { EXPOSE } from '../net/multiplexer.js'
import type { Wire } from '../net/wire.js'
import { encodeCommands } from '../resp/request-writer.js'

/** All that a client may send before it has logged in, and how long it may take. */
const MAX_INPUT = 16 * 1024
const MAX_WORDS = 10
const LOGIN_TIMEOUT_MS = 30_000

const NO_AUTH = '-NOAUTH Authentication required.\r\n'
const WRONG_PASS = '-WRONGPASS invalid username-password pair or user is disabled.\r\n'
const OK = '+OK\r\n'

/** A client that has given the secret. Its wire is paused. */
export interface Admission {
  /** It is a store that wants to be exposed. */
  isStore: boolean
  /** What it is owed for its login, once there is something to join it to. */
  reply: Uint8Array
  /** What it has sent that is for the server. */
  early: Uint8Array
}

/** In this file's strings, one character is one byte. */
const bytesOf = (text: string): Buffer => Buffer.from(text, 'latin1')
const digest = (bytes: Buffer): Buffer => createHash('sha256').update(bytes).digest()

/** The command at `start` and where it ends, or undefined if it is incomplete. Throws if it is malformed. */
function parseCommand(input: string, start: number): { words: string[]; end: number } | undefined {
  let end = start
  const line = (): string | undefined => {
    const from = end
    end = input.indexOf('\n', from) + 1
    return end === 0 ? undefined : input.slice(from, end).trim()
  }
  const count = (text: string, type: string, max: number): number => {
    if (text[0] === type && /^.\d+$/.test(text) && Number(text.slice(1)) <= max) return Number(text.slice(1))
    throw new Error('malformed, or too large before AUTH')
  }
  const first = line()
  if (first === undefined) return undefined
  if (!first.startsWith('*')) return { words: first.match(/[^ \t]+/g) ?? [], end }
  const words: string[] = []
  for (let left = count(first, '*', MAX_WORDS); left > 0; left--) {
    const header = line()
    if (header === undefined) return undefined
    const length = count(header, '$', MAX_INPUT)
    words.push(input.slice(end, end + length))
    end += length + 2
    if (end > input.length) return undefined
  }
  return { words, end }
}

/** The login among a command's words, and what is left for the server. */
function findLogin(words: string[]): { user: string; password: string; rest?: string[] } | undefined {
  const [name, ...args] = words
  if (/^auth$/i.test(name ?? '') && (args.length === 1 || args.length === 2)) {
    return { password: args.pop() as string, user: args[0] ?? 'default' }
  }
  const at = /^setname$/i.test(words[2] ?? '') ? 4 : 2
  const [option = '', user = '', password] = words.slice(at)
  if (!/^hello$/i.test(name ?? '') || !/^auth$/i.test(option) || password === undefined) return undefined
  return { user, password, rest: [...words.slice(0, at), ...words.slice(at + 3)] }
}

/** Answers a client as a Redis with this password would, until it logs in. The server never sees the secret. */
export function guardWith(secret: string, wire: Wire, admit: (admission: Admission) => void): void {
  const expected = digest(Buffer.from(secret))
  let input = ''
  let parsed = 0
  let isStore = false
  let isOver = false
  const timer = setTimeout(() => wire.destroy(), LOGIN_TIMEOUT_MS)
  const finish = (): void => {
    isOver = true
    clearTimeout(timer)
  }
  const hangUp = (reply = ''): void => {
    if (isOver) return
    finish()
    wire.write(bytesOf(reply))
    wire.close()
  }

  const runCommand = (words: string[]): void => {
    const name = words[0]?.toUpperCase()
    const login = findLogin(words)
    // This is how a request starts that a web page has had a browser send.
    if (name === 'POST' || name === 'HOST:') hangUp()
    else if (name === 'QUIT') hangUp(OK)
    else if (words.join(' ') === EXPOSE.join(' ')) {
      isStore = true
      wire.write(bytesOf(OK))
    } else if (!login) name && wire.write(bytesOf(NO_AUTH))
    else if (!timingSafeEqual(digest(bytesOf(login.password)), expected) || login.user !== 'default') {
      wire.write(bytesOf(WRONG_PASS))
    } else {
      finish()
      wire.pause()
      const hello = encodeCommands(login.rest ? [login.rest.map(bytesOf)] : [])
      const early = Buffer.concat([hello, bytesOf(input.slice(parsed))])
      admit({ isStore, reply: bytesOf(login.rest ? '' : OK), early })
    }
  }

  const next = (): string[] | undefined => {
    try {
      const command = parseCommand(input.slice(0, MAX_INPUT), parsed)
      if (!command && input.length >= MAX_INPUT) throw new Error('too much input before AUTH')
      parsed = command?.end ?? parsed
      return command?.words
    } catch (error) {
      hangUp(`-ERR Protocol error: ${(error as Error).message}\r\n`)
      return undefined
    }
  }

  wire.listen({
    data(bytes) {
      if (isOver) return
      input += Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1')
      for (let words = next(); words; words = isOver ? undefined : next()) runCommand(words)
    },
    drain() {},
    end: () => hangUp(),
    close: finish,
  })
}

/** Ends a client's connection with an error in place of its first reply. */
export function rejectClient(wire: Wire, message: string): void {
  wire.write(Buffer.from(`-ERR ${message.replace(/[\r\n]+/g, ' ')}\r\n`))
  wire.close()
}
