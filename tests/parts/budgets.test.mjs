// No download may grow unnoticed. `npm run bench -- Download` prints the same figures.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { downloadWorkloads, sizeOf } from '../../bench/download.mjs'

/** KB, gzipped. An app's is all that its Vite build makes Chromium fetch. */
const BUDGETS = {
  'to the first reply': 390,
  'a typical app': 406,
  'an app with collections': 503,
  'minium/client': 26.5,
  'core.wasm': 352,
  'acl.wasm': 16,
  'aggregate.wasm': 34,
  'arrays.wasm': 52,
  'bitmaps.wasm': 10,
  'cluster.wasm': 48,
  'config.wasm': 16,
  'data.wasm': 4,
  'diagnostics.wasm': 35,
  'extras.wasm': 33,
  'field-expiry.wasm': 9,
  'functions.wasm': 31,
  'geo.wasm': 16,
  'help.wasm': 20,
  'hub.wasm': 54,
  'hyperloglog.wasm': 8,
  'import.wasm': 22,
  'json.wasm': 35,
  'json-extras.wasm': 55,
  'lua.wasm': 206,
  'query.wasm': 83,
  'replication.wasm': 36,
  'search.wasm': 74,
  'sentinel.wasm': 44,
  'server.wasm': 77,
  'set-algebra.wasm': 17,
  'shard.wasm': 71,
  'sketches.wasm': 49,
  'stemmers.wasm': 36,
  'streams.wasm': 60,
  'suggestions.wasm': 22,
  'sync.wasm': 131,
  'timeseries.wasm': 59,
  'vector-sets.wasm': 54,
  'vectors.wasm': 32,
}

const skip = process.env.MINIUM_PROFILE === 'quick' && 'a quick build is not made small'

test('every part has a budget', () => {
  const parts = downloadWorkloads.flatMap(({ name }) => name.match(/\S+\.wasm$/) ?? [])
  assert.deepEqual(
    Object.keys(BUDGETS)
      .filter((name) => name.endsWith('.wasm'))
      .sort(),
    parts.sort(),
  )
})

for (const [name, budget] of Object.entries(BUDGETS)) {
  test(`${name} is within ${budget} KB`, { skip }, async (t) => {
    const download = downloadWorkloads.find((it) => it.name === `Download, ${name}`)
    const size = sizeOf(await download.files(), 'gzip') / 1000
    t.diagnostic(`${name}: ${size} KB`)
    assert(size <= budget, `it is ${size} KB`)
  })
}
