import assert from 'node:assert/strict'
import { test } from 'node:test'
import { startMinium, startRedis } from '../../scripts/lib/servers.mjs'
import { Arguments } from './arguments.mjs'
import { families, generators } from './catalog.mjs'
import { commandView, names } from './groups/introspection.mjs'
import { Link } from './link.mjs'
import { flatten } from './scene.mjs'

test('COMMAND describes every command, and finds its keys, as Redis does', async (t) => {
  const servers = { redis: await startRedis(), minium: await startMinium() }
  for (const server of Object.values(servers)) t.after(server.kill)
  const g = new Arguments(1, Object.keys(families))
  for (const link of await Link.openAll(servers, [2, 3])) {
    t.after(() => link.close())
    for (const name of names) {
      const [want, got] = await link.both(['COMMAND', 'INFO', name])
      assert.equal(commandView(got.items[0]), commandView(want.items[0]))
      for (let round = 0; round < 10; round++) {
        const args = flatten([
          'COMMAND',
          'GETKEYSANDFLAGS',
          name.split('|'),
          generators.get(name)?.args(g) ?? [],
        ])
        await link.same(args)
      }
    }
    for (const count of ['1.0', ' +2', '4294967297', '-4294967295', '2147483648', '99999999999999999999'])
      await link.same(['COMMAND', 'GETKEYS', 'ZINTERSTORE', 'to', count, 'a', 'b'])
    await link.same(['COMMAND', 'GETKEYS', 'MSETEX', '+1', 'a', 'b'])
    for (const words of ['get u8', 'u8 0', 'get set 0', 'overflow sat get u8 0'])
      await link.same(['COMMAND', 'GETKEYSANDFLAGS', 'BITFIELD', 'k', ...words.split(' ')])
  }
})
