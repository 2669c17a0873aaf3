// Corners of Lua 5.1 and glibc that the generator seldom reaches.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { connect } from 'minium'
import { HOST, startRedis } from '../../scripts/lib/servers.mjs'
import { Random } from '../support/random.mjs'
import { openFor } from '../support/stores.mjs'

async function assertSameResults(t, scripts) {
  const server = await startRedis()
  const redis = await connect(`redis://${HOST}:${server.port}`)
  t.after(() => redis.close().finally(() => server.kill()))
  const db = await openFor(t)
  for (const script of scripts)
    assert.deepEqual(await db.eval(script, 0), await redis.eval(script, 0), script)
}

test('a function keeps the same one of 0 and -0 as on Redis', (t) => {
  const g = new Random(1)
  const expression = (depth) => {
    const inner = () => expression(depth - 1)
    if (depth === 0) return g.oneOf('0', '0', '-0', '-0', '1', 'x', 'nil', 'true', 'false', '"1"')
    return g.oneOf(
      () => expression(0),
      () => `${g.oneOf('not', '-')} ${inner()}`,
      () => `(${inner()} ${g.oneOf('and', 'or')} ${inner()})`,
      () => `${inner()} ${g.oneOf('and', 'or', '*', '+', '==', '..')} ${inner()}`,
      () => g.oneOf(`({${inner()}})[${inner()}]`, `(${inner()}).y`, `#(${inner()})`),
    )
  }
  const places = ['if @ then end', 'while @ do x = @ end', 'repeat until @', 'local y = @', 'x[@] = @']
  const scripts = g.times(3000, () => {
    const statement = g.oneOf(...places).replaceAll('@', () => expression(g.int(1, 3)))
    return `local x if x then ${statement} end return tostring(${g.oneOf('0', '-0')})`
  })
  return assertSameResults(t, scripts)
})

test('%#g rounds up to an exponent as on Redis', (t) => {
  const values = '0.99999, 9.6, 99.99, 100, 999.9, -9999.9, 0.000099999, 999999999999999.9, 9.9999e20'
  const formats = ['#.0g', '#.1g', '#.2g', '#.3g', '#12.4G', '#.15g', '#.17g', '.2g']
  const script = (format) =>
    `local all = {${values}} for i, x in ipairs(all) do all[i] = ('%${format}'):format(x) end return all`
  return assertSameResults(t, formats.map(script))
})
