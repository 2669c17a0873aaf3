// The client's reply parser, against a plain model of RESP. However the bytes are cut up, it must give the
// model's replies, and nothing for what is not RESP.
import assert from 'node:assert/strict'
import { ReplyError } from '../../pkg/src/errors.js'
import { ReplyStream } from '../../pkg/src/resp/reply-stream.js'
import type { Target } from './target.js'

/** The model reads the input from the front, and throws this where no whole reply follows. */
const NO_REPLY = Symbol()

function* modelReplies(input: string, binary: boolean): Generator<unknown> {
  let rest = input
  const take = (pattern: RegExp): string => {
    const [taken, value = ''] = pattern.exec(rest) ?? []
    if (taken === undefined) throw NO_REPLY
    rest = rest.slice(taken.length)
    return value
  }
  const text = (bytes: string): string => Buffer.from(bytes, 'latin1').toString()
  const string = (bytes: string): unknown =>
    binary ? new Uint8Array(Buffer.from(bytes, 'latin1')) : text(bytes)
  const line = (): string => take(/^([^\r\n]*)\r\n/)

  function reply(): unknown {
    const type = take(/^([-+,:(#_$=*~>%])/)
    if ('+,'.includes(type)) return string(line())
    if (type === '-') return new ReplyError(text(line()))
    if (type === '#') return Number(line() === 't')
    if (type === '_') return take(/^\r\n/) || null
    if (':('.includes(type)) {
      const digits = take(/^(-?\d+)\r\n/)
      return Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits)
    }
    const count = Number(take(/^(-1|\d+)\r\n/))
    if (count === -1) return null
    if (count > rest.length || (type === '=' && count < 'txt:'.length)) throw NO_REPLY
    if (type === '$') return string(take(new RegExp(`^([^]{${count}})\r\n`)))
    if (type === '=') return string(take(new RegExp(`^([^]{${count}})\r\n`)).slice('txt:'.length))
    return Array.from({ length: type === '%' ? 2 * count : count }, reply)
  }

  try {
    for (;;) yield reply()
  } catch (error) {
    if (error !== NO_REPLY) throw error
  }
}

function parse(input: string, pieceSize: number, binary: boolean): { read: unknown[]; isRefused: boolean } {
  const [stream, bytes, read] = [new ReplyStream(), Buffer.from(input, 'latin1'), [] as unknown[]]
  for (let at = 0; at < bytes.length; at += pieceSize) {
    let reader: ReturnType<ReplyStream['take']>
    try {
      reader = stream.take(bytes.subarray(at, at + pieceSize))
    } catch (error) {
      assert.match(String(error), /does not speak RESP/)
      return { read, isRefused: true }
    }
    while (!reader.done) read.push(reader.read(binary))
  }
  return { read, isRefused: false }
}

function shapeOf(reply: unknown): string {
  if (Array.isArray(reply)) return `[${[...new Set(reply.map(shapeOf))]}]`.slice(0, 40)
  return typeof reply === 'string' ? `text${Math.clz32(reply.length)}` : typeof reply
}

export const replies: Target = {
  seeds: [
    '+OK\r\n-ERR no\r\n:42\r\n:-9007199254740993\r\n$-1\r\n*-1\r\n',
    '$5\r\nhello\r\n$0\r\n\r\n$4\r\n\xf0\x9f\x98\x80\r\n$2\r\n\xe2\x82\r\n',
    '*3\r\n$1\r\na\r\n*2\r\n:1\r\n_\r\n*0\r\n',
    '%2\r\n+a\r\n,1.5\r\n+b\r\n~2\r\n#t\r\n#f\r\n',
    '>3\r\n$7\r\nmessage\r\n$1\r\nc\r\n$2\r\n\r\n\r\n',
    '=9\r\ntxt:hello\r\n(12345678901234567890123\r\n',
    `*40\r\n${'$5\r\nplain\r\n'.repeat(30)}${'$3\r\n\xc3\xa9\xff\r\n'.repeat(10)}`,
  ],
  tokens: [
    ...'+-:,(#_$=*~>%!|\r\n',
    ...['\r\n', '-1', '*1\r\n', '%1\r\n', '$0\r\n\r\n', '=0\r\n\r\n', '\xef\xbb\xbf', '\xc3\xa9'],
    ...['2147483648', '4294967296', '9007199254740992', '9'.repeat(400)],
  ],
  async run(input) {
    const binary = input.length % 2 === 1
    const expected = [...modelReplies(input, binary)]
    const bytewise = parse(input, 1, binary)
    assert.deepEqual(bytewise.read, expected)
    for (const pieceSize of [2 + (input.length % 61), input.length]) {
      const { read, isRefused } = parse(input, pieceSize, binary)
      assert.equal(isRefused, bytewise.isRefused)
      // A refusal takes the replies of its piece with it.
      assert.deepEqual(read, isRefused ? expected.slice(0, read.length) : expected)
    }
    return `${bytewise.isRefused} ${binary} ${shapeOf(expected)}`
  },
}
