// The nearest 10 of documents with 384 numbers each, in a collection and in hnswlib-wasm. Both graphs have an M of 16
// and an EF_CONSTRUCTION of 100.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { range } from '../data.mjs'

/**
 * @typedef {{id: number, title: string, embedding: Float32Array}} Note
 * @typedef {(vector: Float32Array, ef?: number) => Note[] | Promise<Note[]>} FindNear
 * @typedef {{find: FindNear, findIds(vector: Float32Array, ef: number): unknown}} Finders
 */

const DIMENSIONS = 384
const NEAREST = 10
const CLUSTERS = 100
const QUERIES = 500
/** Recall is measured on this many of the queries. */
const CHECKED = 200
const RECALL = 0.95

/** @type {(count: number) => Float32Array} Points around centres, with as much noise as the centres have spread. */
function clustered(count) {
  let state = 1
  const uniform = () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0
    return Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) / 2 ** 32
  }
  const bell = () => uniform() + uniform() + uniform()
  const centres = range(CLUSTERS, () => range(DIMENSIONS, bell))
  const numbers = new Float32Array(count * DIMENSIONS)
  for (let i = 0; i < count; i++) {
    const vector = centres[Math.floor((uniform() + 0.5) * CLUSTERS)].map((centre) => centre + bell())
    const length = Math.hypot(...vector)
    for (let at = 0; at < DIMENSIONS; at++) numbers[i * DIMENSIONS + at] = vector[at] / length
  }
  return numbers
}

/** @type {(size: number) => {notes: Note[], queries: Float32Array[]}} The queries are not among the documents. */
export function notesOf(size) {
  const file = process.env.MINIUM_VECTORS
  const numbers = file
    ? new Float32Array(new Uint8Array(readFileSync(file)).buffer)
    : clustered(size + QUERIES)
  assert.ok(numbers.length >= (size + QUERIES) * DIMENSIONS, `${file} has too few vectors`)
  const vector = (/** @type {number} */ i) => numbers.subarray(i * DIMENSIONS, (i + 1) * DIMENSIONS)
  return {
    notes: range(size, (id) => ({ id, title: `Note number ${id}`, embedding: vector(id) })),
    queries: range(QUERIES, (i) => vector(size + i)),
  }
}

/** @type {(size: number) => number[][]} The ids that each query should find. The vectors have length 1. */
export function trueNearest(size) {
  const { notes, queries } = notesOf(size)
  return queries.slice(0, CHECKED).map((query) => {
    const best = range(NEAREST, () => ({ id: -1, dot: -Infinity }))
    for (const { id, embedding } of notes) {
      let dot = 0
      for (let at = 0; at < DIMENSIONS; at++) dot += query[at] * embedding[at]
      if (dot <= best[0].dot) continue
      best[0] = { id, dot }
      best.sort((a, b) => a.dot - b.dot)
    }
    return best.map(({ id }) => id)
  })
}

/** @type {(notes: Note[], queries: Float32Array[], truth: number[][], find: FindNear, ef?: number) => Promise<number>} */
export async function recallOf(notes, queries, truth, find, ef) {
  let hits = 0
  for (const [at, ids] of truth.entries()) {
    const found = await find(queries[at], ef)
    assert.equal(found.length, NEAREST)
    assert.deepEqual({ ...found[0], embedding: Float32Array.from(found[0].embedding) }, notes[found[0].id])
    hits += found.filter(({ id }) => ids.includes(id)).length
  }
  return hits / (NEAREST * truth.length)
}

/** @type {(measure: (ef: number) => Promise<number>) => Promise<{ef: number, recall: number}>} */
export async function leastEfFor(measure) {
  for (let ef = NEAREST; ; ef = Math.ceil(ef * 1.08)) {
    const recall = await measure(ef)
    if (recall >= RECALL) return { ef, recall }
  }
}

/** @returns {Promise<import('minium/collections').CollectionDefinition<Note>>} */
export async function defineNotes() {
  const { defineCollection } = await import('minium/collections')
  return defineCollection('note', { indexes: { embedding: { vector: DIMENSIONS } } })
}

/** @type {(db: import('minium').Minium, index: string) => Promise<number>} The share that has no links yet. */
export async function unlinkedIn(db, index) {
  const info = /** @type {unknown[]} */ (await db.call('FT.INFO', index))
  return 1 - Number(info[info.indexOf('percent_indexed') + 1])
}

/** @type {(db: import('minium').Minium, index: string) => Promise<void>} */
export async function untilLinked(db, index) {
  while ((await unlinkedIn(db, index)) > 0) await sleep(20)
}

/** @type {Record<string, () => Promise<(notes: Note[]) => Promise<Finders>>>} */
export const VECTOR_CONTENDERS = {
  async Minium() {
    const [db, collection] = [await (await import('minium')).open(), await defineNotes()]
    /** @type {(embedding: Float32Array, ef?: number) => Promise<Note[]>} */
    const find = async (embedding, ef) =>
      (await collection(db).find({ near: { embedding }, ef, limit: NEAREST })).items
    /** @type {Finders['findIds']} */
    const findIds = (vector, ef) => {
      const query = `*=>[KNN ${NEAREST} @embedding $vector EF_RUNTIME ${ef}]`
      const bytes = new Uint8Array(vector.buffer, vector.byteOffset, vector.byteLength)
      return db.call(
        'FT.SEARCH',
        collection.index,
        query,
        'NOCONTENT',
        'PARAMS',
        2,
        'vector',
        bytes,
        'DIALECT',
        2,
      )
    }
    return async (notes) => {
      await collection(db).count()
      await collection(db).put(notes)
      await untilLinked(db, collection.index)
      return { find, findIds }
    }
  },

  /** It gives ids, and the documents come from the array that it was given, without a copy. */
  async 'hnswlib-wasm'() {
    // It is built only for browsers, and its own entry needs IndexedDB.
    Reflect.set(globalThis, 'window', {})
    const engine = 'hnswlib-wasm/dist/hnswlib-317962d7.js'
    const { HierarchicalNSW } = await (await import(engine)).default()
    return async (notes) => {
      const index = new HierarchicalNSW('cosine', DIMENSIONS, '')
      index.initIndex(notes.length, 16, 100, 1)
      for (const { id, embedding } of notes) index.addPoint(embedding, id, false)
      /** @type {(vector: Float32Array, ef?: number) => number[]} */
      const findIds = (vector, ef) => {
        index.setEfSearch(ef)
        return index.searchKnn(vector, NEAREST, undefined).neighbors
      }
      return { find: (vector, ef) => findIds(vector, ef).map((id) => notes[id]), findIds }
    }
  },
}
