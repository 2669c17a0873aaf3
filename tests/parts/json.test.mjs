// Which calls on JSON documents need the second of their two parts.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { compareEngines } from './engines.mjs'

const PARTS_NEEDED = {
  'JSON.GET k': 1,
  'JSON.GET k a': 1,
  'JSON.GET k NOESCAPE': 1,
  'JSON.GET k $..a[0,1]': 1,
  'JSON.SET k $.b "[?]" NX': 1,
  'JSON.MSET k $.a[0] "[?]" [?] $ 1': 1,
  'JSON.DEL k $.a[*]': 1,
  'JSON.GET k $.a[?(@>1)]': 2,
  'JSON.GET k $.a $.b': 2,
  'JSON.GET k SPACE _': 2,
  'JSON.SET k $.b [1.1] FPHA FP16': 2,
  'JSON.MSET k $.b 1 k $.a[?(@>1)] 0': 2,
  'JSON.DEL k .a[?(@>1)]': 2,
  'JSON.ARRLEN k $.a': 2,
}

for (const [line, count] of Object.entries(PARTS_NEEDED)) {
  test(`${line} needs ${count === 1 ? 'one part' : 'both parts'}, alone and in a transaction`, async () => {
    const create = ['JSON.SET', 'k', '$', '{"a":[1,2]}']
    for (const commands of [[line.split(' ')], [['MULTI'], line.split(' '), ['EXEC']]]) {
      const { exchanges, partsLoaded } = await compareEngines((send) =>
        send(create, ...commands, ['JSON.GET', 'k']),
      )
      assert.doesNotMatch(exchanges[0].received, /^-/m)
      assert.equal(partsLoaded, count)
    }
  })
}
