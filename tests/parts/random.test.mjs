// The cutter decides which constants go in which file. One that it missed would read as zeros, on some rare path.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { generatorOf, groups } from '../differential/catalog.mjs'
import { CLIENT_PROTOCOLS, writeScript } from '../differential/script.mjs'
import { generate, sourceOf } from '../lua/compare.mjs'
import { isMeasurement } from './commands.mjs'
import { compareEngines } from './engines.mjs'

const COMMANDS_PER_CONNECTION = 20

async function compareScript(seed, onlyGroups) {
  const isComparable = (generator) => generator && !isMeasurement(generator.name)
  const commands = writeScript(seed, onlyGroups)
    .map(({ args }) => args)
    .filter((args) => isComparable(generatorOf(args)))
  const { partsLoaded } = await compareEngines(async (send) => {
    for (let turn = 0, at = 0; at < commands.length; turn++, at += COMMANDS_PER_CONNECTION) {
      const hello = ['HELLO', CLIENT_PROTOCOLS[turn % CLIENT_PROTOCOLS.length]]
      await send(hello, ...commands.slice(at, at + COMMANDS_PER_CONNECTION))
    }
  })
  assert(partsLoaded > 0)
}

// A part that happens to be loaded could supply what another lacks, so most rounds keep to one group.
for (const { name } of groups.filter((group) => group.commands)) {
  test(`random commands of the group ${name} give what the whole engine gives`, async () => {
    for (let seed = 1; seed <= 4; seed++) await compareScript(seed, [name])
  })
}

test('random commands of all groups give what the whole engine gives', async () => {
  for (let seed = 1; seed <= 30; seed++) await compareScript(seed)
})

test('generated Lua programs give what the whole engine gives', async () => {
  const programs = Array.from({ length: 300 }, (_, seed) => sourceOf(generate(seed), true))
  const { exchanges } = await compareEngines(async (send) => {
    for (const program of programs) await send(['EVAL', program, 0])
  })
  const complete = exchanges.filter(({ received }) => received.startsWith('*')).length
  assert(complete > 0.8 * programs.length, `only ${complete} programs ran to their end`)
})
