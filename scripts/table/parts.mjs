// Reads src/parts.toml.
import { readFileSync } from 'node:fs'
import { parse } from 'smol-toml'

/**
 * @typedef {object} Part
 * @property {string} name
 * @property {string} summary
 * @property {string[]} groups
 * @property {string[]} needs those that they need are listed too
 * @property {string[]} exports the first registers it
 * @property {boolean} lite
 */

/**
 * The parts in the order of their bits.
 * @returns {Part[]}
 */
export function readParts() {
  const file = parse(readFileSync(new URL('../../src/parts.toml', import.meta.url), 'utf8'))
  /** @type {Part[]} */
  const parts = []
  for (const record of /** @type {(Partial<Part> & Pick<Part, 'name' | 'summary'>)[]} */ (file.part)) {
    const { name, summary, groups = [], exports = [], lite = false } = record
    const direct = parts.filter((part) => record.needs?.includes(part.name))
    const needs = [...new Set(direct.flatMap((part) => [...part.needs, part.name]))]
    parts.push({
      name,
      summary,
      groups,
      needs,
      lite,
      exports: [`part_${name.replace('-', '_')}`, ...exports],
    })
  }
  return parts
}

/**
 * The module pkg/src/generated/parts.ts.
 * @param {Part[]} parts
 */
export function renderParts(parts) {
  /** @type {(names: string[]) => bigint} */
  const bitsOf = (names) =>
    parts.reduce((bits, { name }, bit) => bits | (BigInt(names.includes(name)) << BigInt(bit)), 0n)
  const entries = parts.map(({ name, needs }) => `  '${name}': ${bitsOf([name, ...needs])}n,\n`)
  return `/** A part of the engine. */
export type PartName = ${parts.map(({ name }) => `'${name}'`).join(' | ')}

/** In the order of their bits, each with its own bit and those of the parts that it needs. */
export const PARTS: Record<PartName, bigint> = {\n${entries.join('')}}\n`
}
