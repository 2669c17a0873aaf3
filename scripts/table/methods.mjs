// Generates what the client needs to know of each command at run time.
import { isDeepStrictEqual } from 'node:util'
import { replyVariants } from './read.mjs'
import { countingOf, formsOf, isOptional, isRepeated, leaves, propertiesOf, takesPairs } from './syntax.mjs'

/** @import { Command } from './read.mjs' */

/**
 * @param {Command} command
 * @returns {object | undefined} an `ObjectForm` of pkg/src/table/spec.ts
 */
function objectForm(command) {
  const form = formsOf(command).at(-1)
  if (form && takesPairs(form)) return { after: form.before.length - 1 }
  if (!form?.options.length) return undefined
  const counts = propertiesOf(form.options).map(({ property, values }) => [
    property,
    countingOf(values) ??
      (values.some(isRepeated) ? 'many' : values.some(isOptional) ? 'some' : values.length),
  ])
  return {
    after: form.before.length,
    options: Object.fromEntries(counts),
    leading: form.after.length > 0 || undefined,
  }
}

/**
 * Where a command takes one piece of the caller's data, for which an array would be a mistake.
 * @param {Command} command
 * @returns {object | undefined} a `ValuePlaces` of pkg/src/table/spec.ts
 */
function valuePlaces(command) {
  const { before, after } = formsOf(command).at(-1) ?? { before: [], after: [] }
  /** @type {(part: import('./syntax.mjs').Part | undefined) => boolean} */
  const isData = (part) =>
    part?.kind === 'argument' && !part.json && /^(value|element|member|message)$/.test(part.name)
  const parts = [...before, ...after]
  const last = parts.at(-1)
  const group = isRepeated(last) ? leaves([last]) : []
  if (group.length > 1 && isData(group.at(-1)))
    return { first: parts.length + group.length - 2, step: group.length }
  const first = before.findIndex(isData)
  return first > 0 ? { first } : undefined
}

/**
 * @param {Command} command
 * @returns {object | undefined} a `JsonPlaces` of pkg/src/table/spec.ts
 */
function jsonPlaces(command) {
  const forms = formsOf(command)
  /** @type {(form: import('./syntax.mjs').Form) => number} */
  const placeIn = ({ before }) => leaves(before).findIndex((part) => part.kind === 'argument' && part.json)
  const [first = -1, ...others] = new Set(forms.map(placeIn))
  if (first < 0) return undefined
  // An optional argument comes before it, so it is the last.
  if (others.length > 0) return { first: -1 }
  const last = forms.at(-1)?.before.at(-1)
  return { first, step: isRepeated(last) ? leaves([last]).length : undefined }
}

/**
 * How the client reshapes a reply.
 * @param {string} reply
 */
function reshaping(reply = '') {
  if (reply === 'groups' || reply.startsWith('named<')) return 'object'
  return /\b(json|number|boolean)\b/.test(reply)
    ? 'json'
    : /^(object|pairs|documents|rows|info|spellings|keyed)\b(?!\[| )/.exec(reply)?.[0]
}

/** @type {(command: Command, flag: string) => boolean} */
const hasFlag = ({ flags = '' }, flag) => flags.split(' ').includes(flag)

const ROLES = 'read subscribe unsubscribe multi exec discard watch unwatch reset quit unpaired'.split(' ')
const OTHER_WORDS = 'sets live blocks_with waits text one_store keyspace merge'.split(' ')

/**
 * The words of a command's `client` field, each with what follows its colon.
 * @param {Command} command
 * @returns {Map<string, string>}
 */
function clientWords({ name, client = '' }) {
  const words = new Map([...client.matchAll(/([^ :]+):?(\S*)/g)].map(([, word, value]) => [word, value]))
  for (const word of words.keys()) {
    if (![...ROLES, ...OTHER_WORDS].includes(word)) throw new Error(`${name}: "client" has no word "${word}"`)
  }
  return words
}

/**
 * @param {Command} command
 * @returns {unknown[]} each a `KeySpec` of pkg/src/table/keys.ts
 */
function keySpecs({ keys = [] }) {
  /** @type {(text: string) => (string | number)[]} */
  const wordsOf = (text) =>
    text.split(' ').map((word) => (/^-?\d+$/.test(word) ? Number(word) : word.toLowerCase()))
  return keys
    .filter((spec) => !spec.includes('unknown'))
    .map((spec) => spec.split(', ').slice(1).map(wordsOf))
}

/**
 * @param {Command} command
 * @returns {object} a `Routing` of pkg/src/routing/command.ts
 */
function routing(command) {
  const { keys = [], tips = '' } = command
  const words = clientWords(command)
  const specs = keySpecs(command)
  /** @type {(text: string) => boolean} */
  const anySpecHas = (text) => keys.some((spec) => spec.includes(text))
  return {
    keys: specs.length > 0 ? specs : undefined,
    // Specs cannot describe these. The type checker asks for code for each.
    options: anySpecHas('unknown') || anySpecHas('incomplete') ? command.name : undefined,
    channels: anySpecHas('not_key') || undefined,
    spread: words.has('one_store')
      ? 'none'
      : words.has('keyspace')
        ? 'keyspace'
        : /request_policy:(\w+)/.exec(tips)?.[1],
    merge: words.get('merge') ?? /response_policy:(\w+)/.exec(tips)?.[1],
    waits: words.has('waits') || undefined,
  }
}

/**
 * @param {Command} command
 * @returns {object} the part of a `Spec` of pkg/src/table/spec.ts that says what a command does
 */
function behaviour(command) {
  const words = clientWords(command)
  const reads = hasFlag(command, 'readonly')
  const readsNamedKeys = reads && command.keys?.length === 1
  const searches = command.traits?.split(' ').includes('searches')
  const blocks = hasFlag(command, 'blocking') && !words.has('waits')
  return {
    role: words.has('sets')
      ? 'setting'
      : (ROLES.find((role) => words.has(role)) ?? (reads ? 'read' : undefined)),
    sets: words.get('sets'),
    live: readsNamedKeys || words.has('live') || searches ? keySpecs(command) : reads ? 'any' : undefined,
    search: searches || undefined,
    blocks: blocks ? (words.get('blocks_with') ?? true) : undefined,
  }
}

/**
 * Records as the elements of an array. They have the same few lists of key specs, so each list is written once.
 * @param {Record<string, object[]>} arrays by their declarations
 */
function renderRecords(arrays) {
  /** @type {string[]} */
  const lists = []
  /** @type {(list: string) => string} */
  const nameOf = (list) => `KEYS_${lists.includes(list) ? lists.indexOf(list) : lists.push(list) - 1}`
  const declarations = Object.entries(arrays).map(([declaration, records]) => {
    const lines = records.map((record) => JSON.stringify(record).replace(/\[\[\[.*?\]\]\]/, nameOf))
    return `export const ${declaration} = [\n  ${lines.join(',\n  ')},\n]\n`
  })
  const constants = lists.map((list, index) => `const KEYS_${index} = ${list} as const\n`)
  return [constants.join(''), ...declarations].join('\n')
}

/**
 * Tells tables apart that give commands other numbers. It is FNV-1a of the names, as in build.rs.
 * @param {Command[]} table
 */
export function tableId(table) {
  const bytes = Buffer.from(table.map(({ name }) => `${name}\n`).join(''))
  return bytes.reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5)
}

/**
 * @param {Command[]} table
 * @returns {string} the source of pkg/src/generated/table.ts
 */
export function renderMethods(table) {
  /** @type {object[]} */
  const subcommands = []
  const entries = table
    .filter(({ name }) => !name.includes('|'))
    .map((command) => {
      const family = table.filter(({ name }) => name.split('|')[0] === command.name)
      for (const member of family.filter((member) => member !== command)) {
        const own = behaviour({ ...member, client: [command.client, member.client].join(' ') })
        if (!isDeepStrictEqual(own, behaviour(command))) subcommands.push({ name: member.name, ...own })
      }
      const forms = family
        .map((member) => [member.name.split('|')[1] ?? '', objectForm(member)])
        .filter(([, form]) => form)
      // In a namespace, a reply of another shape passes through the reshaping as it is.
      const replying = command.name.includes('.') ? family : [command]
      const replies = [...replying, ...replyVariants(command)].map(({ reply }) => reply)
      return {
        name: command.name,
        ...behaviour(command),
        method: command.method,
        reply: replies.map((reply) => reshaping(reply)).find(Boolean),
        json: jsonPlaces(command),
        values: command.method === false ? undefined : valuePlaces(command),
        forms: forms.length > 0 ? Object.fromEntries(forms) : undefined,
      }
    })
  return [
    "import type { Spec } from '../table/spec.js'\n",
    `export const TABLE_ID = ${tableId(table)}\n`,
    renderRecords({ 'TABLE: readonly Spec[]': entries, 'SUBCOMMANDS: readonly Spec[]': subcommands }),
  ].join('\n')
}

/**
 * It is a file apart, since only a client of many stores needs it.
 * @param {Command[]} table
 * @returns {string} the source of pkg/src/generated/routing.ts
 */
export function renderRoutings(table) {
  const routings = table
    .filter((command) => Object.values(routing(command)).some(Boolean))
    .map((command) => ({ name: command.name, ...routing(command) }))
  return [
    "import type { Routing } from '../routing/command.js'\n",
    renderRecords({ 'ROUTINGS: readonly Routing[]': routings }),
  ].join('\n')
}
