// What a user would compare first: a few rows of the run, each beside the peer that they would pick instead.
import { printed, printRow } from './table.mjs'

/** @typedef {{title: string, peer: string, ratio: number}} Headline */

/** @type {[title: string, row: RegExp, peer: string, own?: string][]} */
const HEADLINES = [
  ['Storing 100,000 records in a browser', /Browser: storing 100,000/, 'idb-keyval'],
  ['Reopening them', /Browser: reopening 100,000/, 'idb-keyval'],
  ['One durable write at a time', /Browser: lone SET, strict/, 'idb-keyval'],
  ['A first visit on a slow phone', /^Milliseconds: First visit, 1.6 Mbit\/s$/, 'Dexie'],
  ['A sorted page of 50,000 documents', /^50,000 documents, per second in Chromium: .*range/, 'Dexie'],
  ['A search of them for two words', /^50,000 documents.*two words/, 'MiniSearch'],
  ['The nearest of 20,000 vectors', /^20,000 documents.*least EF/, 'hnswlib-wasm'],
  ['A first sync of 20,000 rows', /^Milliseconds: Sync: a first sync of 20,000/, 'TinyBase, warm'],
  ['An awaited GET in Node', /^Per second: GET$/, 'ioredis-mock'],
  ['A mix of commands through ioredis', /A mix of seven/, 'ioredis-mock', 'minium/ioredis'],
  ['A Jest suite of 50 small files', /^Milliseconds: Suite.*Jest/, 'ioredis-mock'],
  ['Pipelined SETs on a server', /redis-benchmark SET, depth 16$/, 'Redis', 'Minium TCP'],
  ["BullMQ's jobs on a server", /BullMQ, jobs of 100 bytes/, 'Redis'],
]

/** @param {number} ratio */
export const formatRatio = (ratio) => `${ratio < 10 ? ratio.toPrecision(2) : Math.round(ratio)}×`

/** @returns {Headline[]} those that this run has measured */
export function reportHeadlines() {
  const headlines = HEADLINES.flatMap(([title, row, peer, own = 'Minium']) => {
    const [name, figures] = [...printed].find(([name]) => row.test(name)) ?? ['', {}]
    const ratio = (figures[own] / figures[peer]) ** (name.startsWith('Milliseconds') ? -1 : 1)
    return Number.isFinite(ratio) ? [{ title, peer: peer.split(',')[0], ratio }] : []
  })
  if (headlines.length > 1) {
    console.log()
    printRow(['Work', 'Beside', "Minium's speed"])
    printRow(['---', '---', '--:'])
    for (const { title, peer, ratio } of headlines) printRow([title, peer, formatRatio(ratio)])
  }
  return headlines
}
