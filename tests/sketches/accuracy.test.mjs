// The error bounds of each sketch, on seeded data.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Random } from '../support/random.mjs'
import { openFor } from '../support/stores.mjs'

const SEEDS = [1, 2, 3]
const times = (length, make) => Array.from({ length }, (_, at) => make(at))
const names = (prefix, count) => times(count, (at) => `${prefix}:${at}`)
const sum = (numbers) => numbers.reduce((total, it) => total + it, 0)
const uniformOf = (random) => () => 1 - random.fraction()

/** Within four standard deviations of a count of rare events, whose mean lies between these two. */
function assertCount(count, least, most) {
  const [low, high] = [least - 4 * Math.sqrt(least), most + 4 * Math.sqrt(most)]
  assert(count >= low && count <= high, `${count} is not between ${low} and ${high}`)
}

/** A stream in which item n has the frequency 1/n, with its exact counts. */
function zipf(seed, length, distinct) {
  const uniform = uniformOf(new Random(seed))
  const stream = times(length, () => `${seed}:${Math.floor(distinct ** uniform())}`)
  const counts = new Map()
  for (const item of stream) counts.set(item, (counts.get(item) ?? 0) + 1)
  return { stream, counts }
}

for (const [error, options, capacity, leastShare] of [
  [0.01, { nonscaling: true }, 20_000, 0.9],
  [0.001, { nonscaling: true }, 20_000, 0.9],
  [0.01, { expansion: 2 }, 2000, 0.75],
]) {
  test(`a Bloom filter keeps its error of ${error} with ${JSON.stringify(options)}`, async (t) => {
    const db = await openFor(t)
    let mistakes = 0
    for (const seed of SEEDS) {
      await db.bf.reserve(seed, error, capacity, options)
      const items = names(`in${seed}`, 20_000)
      await db.bf.madd(seed, items)
      assert.equal(sum(await db.bf.mexists(seed, items)), items.length)
      mistakes += sum(await db.bf.mexists(seed, names(`out${seed}`, 50_000)))
    }
    assertCount(mistakes, leastShare * error * 150_000, error * 150_000)
  })
}

for (const [bucketsize, leastLoad] of [
  [2, 0.8],
  [4, 0.93],
]) {
  test(`a cuckoo filter with buckets of ${bucketsize} fills up, and errs as its load predicts`, async (t) => {
    const db = await openFor(t)
    for (const seed of SEEDS) {
      await db.cf.reserve(seed, 8192, { bucketsize, maxiterations: 500, expansion: 0 })
      const items = names(`in${seed}`, 8192)
      const fits = await db.cf.insert(seed, 'ITEMS', items)
      assert(fits.indexOf(-1) / 8192 > leastLoad, `full at ${fits.indexOf(-1)}`)
      const added = items.filter((_, at) => fits[at] === 1)
      assert.equal(sum(await db.cf.mexists(seed, added)), added.length)
      const expected = 20_000 * (1 - (254 / 255) ** ((2 * bucketsize * added.length) / 8192))
      assertCount(sum(await db.cf.mexists(seed, names(`out${seed}`, 20_000))), expected, expected)
    }
  })
}

test('a cuckoo filter loses no item through growth, deletions and compaction', async (t) => {
  const db = await openFor(t)
  for (const seed of SEEDS) {
    const [random, held] = [new Random(seed), []]
    const deleteOne = () =>
      assert.equal(db.sync.cf.del(seed, held.splice(random.int(0, held.length - 1), 1)), 1)
    await db.cf.reserve(seed, 16, { expansion: 2 })
    const layers = () => db.sync.cf.info(seed)['Number of filters']
    for (let step = 0; step < 6000; step++) {
      held.push(`item${random.int(0, 20_000)}`)
      db.sync.cf.add(seed, held.at(-1))
      if (step % 3 === 0) deleteOne()
      if (step % 500 === 0) db.sync.cf.compact(seed)
    }
    const most = layers()
    while (held.length > 100) deleteOne()
    await db.cf.compact(seed)
    assert(layers() < most - 2, `${layers()} of ${most} layers are left`)
    assert.equal(sum(await db.cf.mexists(seed, held)), 100)
  }
})

test('a count-min sketch is never too low, and seldom too high by more than its error', async (t) => {
  const db = await openFor(t)
  const [error, probability, length] = [0.002, 0.05, 30_000]
  for (const seed of SEEDS) {
    const { counts } = zipf(seed, length, 20_000)
    await db.cms.initbyprob(seed, error, probability)
    await db.cms.incrby(seed, counts)
    const estimates = await db.cms.query(seed, [...counts.keys()])
    const excesses = [...counts.values()].map((count, at) => estimates[at] - count)
    assert(excesses.every((it) => it >= 0))
    assert(excesses.filter((it) => it > error * length).length <= probability * counts.size)
    // One row alone would be off by half the bound on average.
    assert(sum(excesses) / counts.size < (error * length) / 8)
  }
})

test('top-k finds the most frequent items, with counts that are close and never too high', async (t) => {
  const db = await openFor(t)
  for (const seed of SEEDS) {
    const { stream, counts } = zipf(seed, 50_000, 50_000)
    await db.topk.reserve(seed, 20, 500, 4, 0.9)
    await db.topk.add(seed, stream)
    const best = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).slice(0, 20)
    assert(sum(await db.topk.query(seed, best)) >= 19)
    const list = await db.topk.list(seed, { withcount: true })
    for (let at = 0; at < 40; at += 2) {
      const share = list[at + 1] / counts.get(list[at])
      assert(share <= 1 && share > 0.95, `${list[at]} has ${share} of its count`)
    }
  }
})

test('an increment wears counts down as that many single additions would', async (t) => {
  const db = await openFor(t)
  const [start, occurrences, decay, runs] = [50, 400, 0.9, 1000]
  // The chance of each count, occurrence after occurrence.
  let chances = times(start + 1, (count) => Number(count === start))
  for (let step = 0; step < occurrences; step++)
    chances = chances.map(
      (it, count, all) => it * (1 - decay ** count) + (all[count + 1] ?? 0) * decay ** (count + 1),
    )
  const expected = sum(chances.map((it, count) => it * count))
  await db.topk.reserve('k', 1, 1, 1, decay)
  for (const wear of [
    () => db.sync.topk.incrby('k', 'new', occurrences),
    () => db.sync.topk.add('k', Array(occurrences).fill('new')),
  ]) {
    const count = () => db.sync.topk.count('k', 'old')[0]
    const counts = times(runs, () => {
      db.sync.topk.incrby('k', 'old', start - count())
      wear()
      return count()
    })
    // The standard deviation of one run is about 1.7.
    assert(Math.abs(sum(counts) / runs - expected) < 0.2, `${sum(counts) / runs}, not ${expected}`)
  }
})

const DISTRIBUTIONS = {
  uniform: (uniform) => uniform(),
  'log-normal': (uniform) =>
    Math.exp(Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform())),
  'two-peaked': (uniform) => uniform() + (uniform() < 0.3 ? 1000 : 0),
  rising: (uniform, at) => at + uniform(),
}
/** Each quantile, with the most by which the true rank of its estimate may differ. */
const BOUNDS = [
  [0.001, 0.0003],
  [0.01, 0.001],
  [0.1, 0.004],
  [0.5, 0.005],
  [0.9, 0.004],
  [0.99, 0.001],
  [0.999, 0.0003],
]

for (const [name, draw] of Object.entries(DISTRIBUTIONS)) {
  test(`a t-digest of ${name} values is close, also when it is merged from ten`, async (t) => {
    const [db, count] = [await openFor(t), 20_000]
    for (const seed of SEEDS) {
      await db.flushall()
      const uniform = uniformOf(new Random(seed))
      const values = times(count, (at) => draw(uniform, at))
      const parts = names('part', 10)
      for (const key of ['whole', ...parts]) await db.tdigest.create(key)
      await db.tdigest.add('whole', values)
      for (const [at, key] of parts.entries())
        await db.tdigest.add(key, values.slice(at * 2000, at * 2000 + 2000))
      await db.tdigest.merge('merged', 10, parts)
      const sorted = values.toSorted((a, b) => a - b)
      for (const key of ['whole', 'merged']) {
        assert.deepEqual((await db.tdigest.quantile(key, 0, 1)).map(Number), [sorted[0], sorted.at(-1)])
        for (const [quantile, bound] of BOUNDS) {
          const estimate = Number(await db.tdigest.quantile(key, quantile))
          const share = Number(await db.tdigest.cdf(key, sorted[Math.round(quantile * count)]))
          for (const found of [sorted.findIndex((it) => it >= estimate) / count, share])
            assert(Math.abs(found - quantile) <= bound, `${key}: ${found} for ${quantile}`)
        }
        const mean = Number(await db.tdigest.trimmed_mean(key, 0, 1))
        assert(Math.abs(mean / (sum(values) / count) - 1) < 1e-9)
        assert((await db.tdigest.info(key))['Merged nodes'] < 150)
      }
    }
  })
}

test('a t-digest is exact up to its capacity, from one observation on', async (t) => {
  const [db, random] = [await openFor(t), new Random(1)]
  for (const count of [1, 2, 37, 610]) {
    const values = times(count, () => random.int(0, 99))
    await db.tdigest.create(count)
    await db.tdigest.add(count, values)
    const sorted = values.toSorted((a, b) => a - b)
    assert.deepEqual((await db.tdigest.byrank(count, [...sorted.keys()])).map(Number), sorted)
    const ranks = values.map((it) => (sorted.indexOf(it) + sorted.lastIndexOf(it) + 1) / 2)
    assert.deepEqual(await db.tdigest.rank(count, values), ranks.map(Math.floor))
    assert.deepEqual(await db.tdigest.quantile(count, 0.3), [`${sorted[Math.floor(0.3 * count)]}`])
  }
})
