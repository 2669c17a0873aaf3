// Finds the imports between the crate's top-level modules that do not point down.

/** @import { Sources } from './sources.mjs' */

/**
 * The crate's modules, lowest first. A module may name only those before it.
 * @type {Record<string, string[]>}
 */
export const LAYERS = {
  leaves: ['bytes', 'work', 'text', 'resp', 'parts', 'table', 'address'],
  data: ['memory', 'vector', 'types', 'rdb', 'keyspace', 'data'],
  parts: ['datatypes', 'script'],
  server: ['server'],
  protocols: [
    'access',
    'scripting',
    'import',
    'persist',
    'replication',
    'migration',
    'cluster',
    'sentinel',
    'shard',
    'search',
    'sync',
  ],
  engine: ['commands', 'engine', 'tabs', 'builtins'],
  hosts: ['web'],
}

const COMMENT_OR_LITERAL = /\/\/[^\n]*|\/\*.*?\*\/|\bb?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'/gs
/** The start of an inline module, a brace, or the start of a path that may lead to another module. */
const TOKEN = /\bmod \w+ \{|[{}]|(?<!::)\b(?:crate|minium)::|\b(?:super::)+/g

/**
 * The first name of each path in `rest`, which is one path or a group of them in braces.
 * @type {(rest: string) => string[]}
 */
function firstNames(rest) {
  if (!rest.startsWith('{')) return [/^(\w+|\*)/.exec(rest)?.[0] ?? '']
  const names = []
  let depth = 0
  for (const [, mark, name] of rest.matchAll(/([{},])\s*(\w+|\*)?/g)) {
    if (mark !== ',') depth += mark === '{' ? 1 : -1
    if (depth === 0) break
    if (depth === 1 && name) names.push(name)
  }
  return names
}

/**
 * The top-level modules that a file names, with the line of each mention.
 * @param {string} path within `src`
 * @param {string} source
 */
function* mentions(path, source) {
  const code = source.replace(COMMENT_OR_LITERAL, (text) => text.replace(/[^\n]/g, ' '))
  const fileDepth = path.replace(/\/mod\.rs$/, '').split('/').length
  /** For each open brace, whether it is an inline module's. */
  const braces = []
  for (const { 0: token, index } of code.matchAll(TOKEN)) {
    if (token.endsWith('{')) braces.push(token !== '{')
    else if (token === '}') braces.pop()
    else if (
      !token.startsWith('super') ||
      token.split('::').length > fileDepth + braces.filter(Boolean).length
    ) {
      const line = code.slice(0, index).split('\n').length
      for (const name of firstNames(code.slice(index + token.length))) yield { name, line }
    }
  }
}

/**
 * @param {Sources} sources the files in `src`
 * @returns {string[]} a sentence for each fault
 */
export function findUpwardImports(sources, layers = LAYERS) {
  const order = Object.values(layers).flat()
  const faults = new Set()
  for (const [path, source] of sources) {
    const own = path.replace(/(\/.*|\.rs)$/, '')
    if (own === 'lib') continue
    if (!order.includes(own)) {
      faults.add(`src/${own} has no place among the layers in scripts/layers/rust.mjs`)
      continue
    }
    for (const { name, line } of mentions(path, source)) {
      if (!order.slice(0, order.indexOf(own) + 1).includes(name))
        faults.add(`src/${path}:${line} names ${name}, which is not below ${own}`)
    }
  }
  return [...faults]
}
