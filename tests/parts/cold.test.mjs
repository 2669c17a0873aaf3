// Every command, as the first thing beyond the core that a store in a browser is asked for.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { readTable } from '../../scripts/table/read.mjs'
import { Arguments } from '../differential/arguments.mjs'
import { families, generators, groups } from '../differential/catalog.mjs'
import { flatten } from '../differential/scene.mjs'
import { EXAMPLES, isMeasurement, REFUSALS } from './commands.mjs'
import { compareEngines } from './engines.mjs'

const table = readTable()
const TRIES = 40
const FIVE_TYPES = ['string', 'hash', 'list', 'set', 'zset']

const withoutNumbers = (text) => text.replace(/\d[\d.]*[BKMG]?/g, '0')
/** INFO also names the parts that have loaded. */
const withoutMeasures = (text) => withoutNumbers(text).replace(/minium_parts:[\w,-]+/, '')
const isContainer = (name) => name !== 'command' && table.some((it) => it.name.startsWith(`${name}|`))

/** For a command that can only be refused in a page, the error that shows that it was understood. */
function refusalOf(name, group) {
  if (isContainer(name)) return /^-ERR unknown subcommand/
  if (group === 'sentinel') return /^-ERR unknown command/
  return group === 'cluster' ? /^-ERR This instance has cluster support disabled/ : REFUSALS[name]
}

/** Each example is the commands of one connection. */
function examplesOf({ name, group, arity }, g) {
  if (EXAMPLES[name]) return [EXAMPLES[name].map((it) => (typeof it === 'string' ? it.split(' ') : it))]
  if (isContainer(name)) return [[[name, 'BOGUS']]]
  if (group === 'sentinel') return [[[...name.split('|'), ...g.times(Math.abs(arity) - 2, () => 1)]]]
  const generator = generators.get(name)
  assert(generator, `${name} needs a generator in tests/differential/groups, or an example in commands.mjs`)
  const commands = g.times(TRIES, () => flatten([name.split('|'), generator.args(g)]))
  return commands.filter(generator.allowed).map((command) => [command])
}

/** Values for the command to work on, made by commands of its own group. */
function valuesFor(name, g) {
  const group = groups.find((it) => it.name === generators.get(name)?.group) ?? {}
  const values = Object.values(group.families ?? {}).flatMap((create) => g.times(9, () => create(g)))
  return [...(group.opening?.(g) ?? []), ...values].map(flatten)
}

for (const command of table) {
  const { name, group } = command
  test(name, async () => {
    const g = new Arguments(name, Object.keys(families))
    const plainValues = FIVE_TYPES.flatMap((type) => g.times(6, () => flatten(families[type](g))))
    const [examples, values] = [examplesOf(command, g), valuesFor(name, g)]
    const replies = []
    const play = async (send, partsLoaded) => {
      await send(...plainValues)
      assert.equal(partsLoaded(), 0)
      for (const example of examples.slice(0, 1)) replies.push(await send(...example))
      await send(...values)
      for (const example of examples.slice(1)) replies.push(await send(...example))
    }
    await compareEngines(play, isMeasurement(name) ? withoutMeasures : undefined)
    const refusal = refusalOf(name, group)
    const hasRun = (reply) => (refusal ? refusal.test(reply) : reply !== '' && !/^-[A-Z]+ /m.test(reply))
    assert(replies.some(hasRun), `it never ran: ${JSON.stringify([...new Set(replies)]).slice(0, 300)}`)
  })
}
