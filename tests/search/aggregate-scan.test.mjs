// Random pipelines under random writes, against a plain scan of the same documents.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Random } from '../support/random.mjs'
import { openFor } from '../support/stores.mjs'

const SHELVES = ['low', 'mid', 'top']
const has = (value) => value !== undefined && value !== null
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0)

/** `id` is unique, so a sort that ends with it has no ties. Quarters add up exactly. */
function newDocument(random, id) {
  const document = {
    id,
    rank: random.int(0, 40),
    colors: random.times(random.int(1, 3), () => random.oneOf('red', 'teal', 'gold')).join(),
  }
  if (random.chance(0.8)) document.cost = random.int(-20, 60) / 4
  if (random.chance(0.9)) document.shelf = random.oneOf(...SHELVES)
  return document
}

/** Each of the following gives the engine's words, and a function that does the same. */
function query(random) {
  const [shelf, least] = [random.oneOf(...SHELVES), random.int(0, 40)]
  return random.oneOf(
    ['*', () => true],
    [`@shelf:{${shelf}}`, (it) => it.shelf === shelf],
    [`@rank:[${least} +inf]`, (it) => it.rank >= least],
  )
}

function number(random, names, depth = 2) {
  const [name, constant] = [random.oneOf(...names), random.int(1, 9)]
  if (depth === 0)
    return random.oneOf([`@${name}`, (row) => row[name] ?? undefined], [`${constant}`, () => constant])
  const [[a, left], [b, right]] = random.times(2, () => number(random, names, depth - 1))
  const both = (operate) => (row) =>
    has(left(row)) && has(right(row)) ? operate(left(row), right(row)) : undefined
  return random.oneOf(
    [`(${a} + ${b})`, both((x, y) => x + y)],
    [`(${a}-${b})`, both((x, y) => x - y)],
    [`(floor(${a}) % ${constant} * ${b})`, both((x, y) => (Math.floor(x) % constant) * y)],
    [`case(${a} < 9, ${b}, ${a})`, (row) => (left(row) < 9 ? right(row) : left(row))],
  )
}

function filter(random, names) {
  const [[a, left], [b, right]] = random.times(2, () => number(random, names, 1))
  const [text, holds] = random.oneOf(
    [`${a} >= ${b}`, (row) => left(row) >= right(row) || (!has(left(row)) && !has(right(row)))],
    [`${a} != ${b} && exists(${a})`, (row) => left(row) !== right(row) && has(left(row))],
    [`!(${a} > 9) || ${b} == 4`, (row) => !(left(row) > 9) || right(row) === 4],
  )
  return [['FILTER', text], (rows) => rows.filter(holds)]
}

function compareBy(keys) {
  return (a, b) => {
    for (const [name, direction] of keys) {
      const [x, y] = [a[name] ?? null, b[name] ?? null]
      if (x === y) continue
      return x === null || y === null ? (x === null) - (y === null) : x < y === (direction === 'ASC') ? -1 : 1
    }
    return 0
  }
}

function reducer(random, names) {
  const [name, fraction] = [random.oneOf(...names), random.int(0, 4) / 4]
  const of = (reduce) => (rows) => reduce(rows.map((row) => row[name]).filter(has))
  const mean = (values) => sum(values) / values.length
  const variance = (values) => sum(values.map((it) => (it - mean(values)) ** 2)) / (values.length - 1)
  const quantile = (values) =>
    values.sort((a, b) => a - b)[Math.max(Math.ceil(fraction * values.length), 1) - 1]
  return random.oneOf(
    [['COUNT', 0], (rows) => rows.length],
    [['SUM', 1, `@${name}`], of((values) => (values.length > 0 ? sum(values) : NaN))],
    [['AVG', 1, `@${name}`], of(mean)],
    [['MIN', 1, `@${name}`], of((values) => Math.min(...values))],
    [['MAX', 1, `@${name}`], of((values) => Math.max(...values))],
    [['STDDEV', 1, `@${name}`], of((values) => (values.length > 1 ? Math.sqrt(variance(values)) : 0))],
    [['QUANTILE', 2, `@${name}`, fraction], of((values) => quantile(values) ?? NaN)],
    [['COUNT_DISTINCT', 1, `@${name}`], of((values) => new Set(values).size)],
    [['TOLIST', 1, `@${name}`], of((values) => [...new Set(values)])],
    [
      ['FIRST_VALUE', 4, `@${name}`, 'BY', '@id', 'DESC'],
      (rows) => rows.toSorted((a, b) => b.id - a.id)[0][name] ?? null,
    ],
  )
}

function groupBy(random, keys, names) {
  const reducers = random.times(random.int(0, 3), () => reducer(random, names))
  const combinations = (row, [key, ...rest]) =>
    key
      ? [row[key] ?? null]
          .flat()
          .flatMap((item) => combinations(row, rest).map((it) => ({ [key]: item, ...it })))
      : [{}]
  function run(rows) {
    const groups = new Map()
    for (const row of rows) {
      for (const key of combinations(row, keys).map((it) => JSON.stringify(it)))
        groups.set(key, [...(groups.get(key) ?? []), row])
    }
    const reduced = (members) =>
      Object.fromEntries(reducers.map(([, reduce], at) => [`r${at}`, reduce(members)]))
    return [...groups].map(([key, members]) => ({ ...JSON.parse(key), ...reduced(members) }))
  }
  const words = reducers.map(([words], at) => ['REDUCE', ...words, 'AS', `r${at}`])
  return [['GROUPBY', keys.length, ...keys.map((key) => `@${key}`), ...words.flat()], run]
}

/** Gives the steps before the sort, and the names by which the rows then differ. */
function pipeline(random) {
  const [text, calculate] = number(random, ['rank', 'cost'])
  const names = ['rank', 'cost', 'x']
  const steps = [
    [['LOAD', 5, '@id', '@rank', '@cost', '@shelf', '@colors'], (rows) => rows],
    [['APPLY', text, 'AS', 'x'], (rows) => rows.map((row) => ({ ...row, x: calculate(row) }))],
    [
      ['APPLY', 'split(@colors)', 'AS', 'colors'],
      (rows) => rows.map((row) => ({ ...row, colors: row.colors.split(',') })),
    ],
  ]
  if (random.chance(0.5)) steps.push(filter(random, names))
  if (random.chance(0.3)) return { steps, keys: [random.oneOf('shelf', ...names), 'id'] }
  const keys = random.shuffled(['shelf', 'colors', 'x']).slice(0, random.int(0, 2))
  return { steps: [...steps, groupBy(random, keys, names)], keys }
}

/** Numbers are compared to nine digits, and lists in any order. */
function plain(value) {
  if (Array.isArray(value)) return value.map(plain).sort()
  const number = Number(`${value}`.replace('inf', 'Infinity'))
  return Number.isNaN(number) ? `${value}`.toLowerCase() : Number((number + 0).toPrecision(9))
}

const shown = (entries) =>
  Object.fromEntries(entries.flatMap(([name, value]) => (value === undefined ? [] : [[name, plain(value)]])))
const rowOf = (flat) => shown(flat.flatMap((name, at) => (at % 2 ? [] : [[name, flat[at + 1]]])))

async function throughCursor(db, words, count) {
  let [[total, ...rows], id] = await db.call(...words, 'WITHCURSOR', 'COUNT', count)
  while (id !== 0) {
    const reply = await db.call('FT.CURSOR', 'READ', 'idx', id)
    rows.push(...reply[0].slice(1))
    id = reply[1]
  }
  return [total, ...rows]
}

for (const [seed, kind] of ['HASH', 'JSON', 'HASH', 'JSON'].entries()) {
  test(`aggregations over ${kind} documents agree with a scan, seed ${seed}`, async (t) => {
    const [db, random, documents] = [await openFor(t), new Random(seed), new Map()]
    const fields = Object.entries({
      id: 'NUMERIC',
      rank: 'NUMERIC',
      cost: 'NUMERIC',
      shelf: 'TAG',
      colors: 'TAG',
    })
    const schema = fields.map(([name, type]) => [
      kind === 'JSON' ? [`$.${name}`, 'AS'] : [],
      name,
      type,
      random.oneOf([], 'SORTABLE'),
    ])
    await db.call('FT.CREATE', 'idx', 'ON', kind, 'SCHEMA', ...schema.flat(2))

    for (let round = 0; round < 150; round++) {
      for (const id of random.times(random.int(0, 8), () => random.int(1, 300))) {
        documents.delete(id)
        await db.del(`d:${id}`)
        if (random.chance(0.15)) continue
        documents.set(id, newDocument(random, id))
        await (kind === 'JSON'
          ? db.json.set(`d:${id}`, '$', documents.get(id))
          : db.hset(`d:${id}`, documents.get(id)))
      }
      const [[text, matches], { steps, keys }] = [query(random), pipeline(random)]
      const order = keys.map((key) => [key, random.oneOf('ASC', 'DESC')])
      const [offset, count] = random.oneOf([0, 0], [0, 1], [3, 5], [0, 1000], [3, 1000])
      const sort =
        keys.length > 0 ? ['SORTBY', 2 * keys.length, ...order.flatMap(([key, way]) => [`@${key}`, way])] : []
      const words = [
        'FT.AGGREGATE',
        'idx',
        text,
        ...steps.flatMap(([words]) => words),
        ...sort,
        'LIMIT',
        offset,
        count,
      ]

      const all = steps.reduce((rows, [, run]) => run(rows), [...documents.values()].filter(matches))
      const page = all.sort(compareBy(order)).slice(offset, offset + count)
      const [total, ...rows] = await (round % 3
        ? db.call(...words)
        : throughCursor(db, words, random.int(1, 50)))
      assert.deepEqual(
        { words, total, rows: rows.map(rowOf) },
        { words, total: all.length, rows: page.map((row) => shown(Object.entries(row))) },
      )
    }
  })
}
