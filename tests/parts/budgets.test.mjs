// No download may grow unnoticed. `npm run bench -- Download` prints the same figures.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { downloadWorkloads, sizeOf } from '../../bench/download.mjs'

/** KB, gzipped. An app's is all that its Vite build makes Chromium fetch. */
const BUDGETS = {
  'to the first reply': 384,
  'a typical app': 400,
  'an app with collections': 497,
  'minium/client': 25,
  'core.wasm': 347,
  'acl.wasm': 16,
  'aggregate.wasm': 34,
  'arrays.wasm': 50,
  'bitmaps.wasm': 10,
  'cluster.wasm': 48,
  'config.wasm': 16,
  'data.wasm': 6,
  'diagnostics.wasm': 28,
  'extras.wasm': 32,
  'field-expiry.wasm': 9,
  'functions.wasm': 31,
  'geo.wasm': 16,
  'help.wasm': 17,
  'hub.wasm': 54,
  'hyperloglog.wasm': 8,
  'import.wasm': 22,
  'json.wasm': 35,
  'json-extras.wasm': 55,
  'lua.wasm': 204,
  'query.wasm': 83,
  'replication.wasm': 36,
  'search.wasm': 74,
  'sentinel.wasm': 44,
  'server.wasm': 77,
  'set-algebra.wasm': 17,
  'shard.wasm': 71,
  'sketches.wasm': 48,
  'stemmers.wasm': 36,
  'streams.wasm': 60,
  'vector-sets.wasm': 45,
  'suggestions.wasm': 22,
  'sync.wasm': 94,
  'timeseries.wasm': 50,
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
