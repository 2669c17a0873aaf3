// The browser's bundle in this process, with the engine in parts or whole. The two get the same time and entropy, so
// even their random choices agree.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { open } from '../../pkg/dist/web.js'
import { Random } from '../support/random.mjs'

const NOW = Date.now()
const whole = await WebAssembly.compile(readFileSync(new URL(import.meta.resolve('minium/minium.wasm'))))

globalThis.fetch = async (url) => new Response(readFileSync(url))

let entropy
crypto.getRandomValues = (array) => {
  array.set(entropy.times(array.length, () => entropy.int(0, 255)))
  return array
}

let partsLoaded = 0
const { instantiate } = WebAssembly
WebAssembly.instantiate = (module, imports) => {
  // Only a part imports from the engine.
  if (imports?.engine) partsLoaded++
  return instantiate(module, imports)
}

const encode = (args) => `*${args.length}\r\n${args.map((it) => `$${`${it}`.length}\r\n${it}\r\n`).join('')}`

/**
 * Sends the commands on a new connection and ends it, which also ends a command that blocks. Resolves to all that
 * came back, one character to a byte.
 */
function exchange(accept, commands) {
  return new Promise((resolve) => {
    let received = ''
    let listener
    const close = () =>
      queueMicrotask(() => {
        listener.close()
        resolve(received)
      })
    accept({
      peer: '127.0.0.1:1',
      local: '127.0.0.1:6379',
      listen(given) {
        listener = given
      },
      write(bytes) {
        received += Buffer.from(bytes).toString('latin1')
        return true
      },
      pause() {},
      resume() {},
      end: close,
      close,
      destroy: close,
    })
    listener.data(Buffer.from(commands.map(encode).join(''), 'latin1'))
    listener.end()
  })
}

async function playOn(wasm, play) {
  entropy = new Random(1)
  partsLoaded = 0
  // How long a command takes is the one thing that the two do not share.
  const db = await open({ wasm, now: () => NOW, config: { 'slowlog-log-slower-than': -1 } })
  const accept = await db[Symbol.for('minium.serving')].acceptor()
  const exchanges = []
  const send = async (...commands) => {
    const received = await exchange(accept, commands)
    exchanges.push({ commands, received })
    return received
  }
  try {
    await play(send, () => partsLoaded)
  } finally {
    await db.close()
  }
  return { exchanges, partsLoaded }
}

/**
 * Runs `play(send, partsLoaded)` on a new store of each kind, and compares what each `send` received as `view` sees it.
 * Resolves to the exchanges with the engine in parts, and to how many parts it loaded.
 */
export async function compareEngines(play, view = (text) => text) {
  const [want, got] = [await playOn(whole, play), await playOn(undefined, play)]
  for (const [index, { commands, received }] of want.exchanges.entries()) {
    const outcome = (text) => ({ commands, lines: view(text).split('\r\n') })
    assert.deepEqual(outcome(got.exchanges[index].received), outcome(received))
  }
  return got
}
