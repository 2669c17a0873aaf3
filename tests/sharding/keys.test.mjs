// The router finds a command's keys by itself. Here it must find what the engine does.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { buildSync } from 'esbuild'
import { root } from '../../scripts/lib/system.mjs'
import { readTable } from '../../scripts/table/read.mjs'
import { Random } from '../support/random.mjs'
import { openFor } from '../support/stores.mjs'

const TRIES = 3000
/** Each command with keys must have been compared in so many different forms. */
const MIN_FORMS = 20

const [bundle] = buildSync({
  absWorkingDir: root,
  entryPoints: ['pkg/src/routing/command.ts'],
  bundle: true,
  format: 'esm',
  write: false,
}).outputFiles
const { describe } = await import(`data:text/javascript,${encodeURIComponent(bundle.text)}`)

function routedKeys(words) {
  const { places, channels } = describe(words, false)
  return channels ? [] : places.map((at) => words[at])
}

/** Undefined where the engine finds the command malformed. */
function engineKeys(db, words) {
  try {
    // For some that are malformed it makes a guess, as Redis does, and then gives the keys no flags.
    const isGuess = db.sync.call('COMMAND', 'GETKEYSANDFLAGS', words).some(([, flags]) => flags.length === 0)
    return isGuess ? undefined : db.sync.call('COMMAND', 'GETKEYS', words)
  } catch (error) {
    if (/no key arguments/.test(error.message)) return []
    assert.match(error.message, /^ERR Invalid/)
    return undefined
  }
}

/** Any word can come anywhere, so that keys and passwords look like options. */
function randomWords(random, { name, arity, syntax = '' }) {
  const tokens = syntax.match(/\b[A-Z][A-Z\d_-]+\b/g) ?? []
  const words = name.split('|')
  const length = arity > 0 ? arity : -arity + random.int(0, 8)
  while (words.length < length) {
    const plain = `word${words.length}-${random.int(0, 99)}`
    const token = () => random.oneOf(plain, ...tokens, ...tokens.map((it) => it.toLowerCase()))
    words.push(random.oneOf(plain, token, token, () => random.oneOf('', '0', '1', '2', '3')))
  }
  return words
}

test('the router finds the keys that COMMAND GETKEYS does, for every command', async (t) => {
  const db = await openFor(t)
  for (const command of readTable().filter(({ reply }) => reply)) {
    const random = new Random(command.name)
    const hasKeys = command.keys?.some((spec) => !spec.startsWith('not_key'))
    const isSimple = !hasKeys || command.keys.every((spec) => /index \d, range/.test(spec))
    const forms = new Set()
    for (let tries = 0; tries < (isSimple ? TRIES / 10 : TRIES); tries++) {
      const words = randomWords(random, command)
      const expected = engineKeys(db, words)
      // A script's count of keys that is wrong gives no error here, but no keys either.
      if (!expected || (hasKeys && expected.length === 0)) continue
      assert.deepEqual(routedKeys(words), expected, JSON.stringify(words))
      forms.add(words.join())
    }
    assert(forms.size >= (hasKeys ? MIN_FORMS : 1), `${command.name} was compared in ${forms.size} forms`)
  }
})

test('MIGRATE is routed by the keys after KEYS, and a script with no keys has none', () => {
  const migrate = ['MIGRATE', 'host', '1']
  assert.deepEqual(routedKeys([...migrate, '', '0', '5', 'AUTH', 'KEYS', 'KEYS', 'a', 'KEYS', 'b']), [
    'a',
    'KEYS',
    'b',
  ])
  assert.deepEqual(routedKeys([...migrate, 'k', '0', '5', 'AUTH2', 'KEYS', 'secret']), ['k'])
  assert.deepEqual(routedKeys(['EVAL', 'return 1', '0', 'argument']), [])
})
