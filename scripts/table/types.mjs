// Generates the TypeScript signatures of the command methods.
import { replyVariants } from './read.mjs'
import { countingOf, formsOf, isOptional, isRepeated, leaves, propertiesOf, takesPairs } from './syntax.mjs'

/**
 * @import { Command } from './read.mjs'
 * @import { Form, Group, Part } from './syntax.mjs'
 * @typedef {{ parameters: string[], reply: string, generic?: string }} Overload
 * @typedef {{ reply: string, needed?: Group, excluded: Group[] }} Case A reply, and the options that cause it.
 */

/** @type {Record<string, string>} */
const REPLY_TYPES = {
  string: 'Text',
  ok: 'Ok<Text>',
  int: 'number',
  int64: 'Int',
  pairs: 'Text[]',
  object: 'Record<string, Text>',
  named: 'Named',
  entry: 'StreamEntry<Text>',
  keyed: 'Keyed',
  json: 'NoInfer<T>',
  number: 'number',
  boolean: 'Toggled<Path>',
  each: 'PerMatch',
  documents: 'SearchResult<NoInfer<T>>',
  rows: 'AggregateResult<NoInfer<T>>',
  info: 'IndexInfo',
  groups: 'Record<string, Text[]>',
  spellings: 'Spelling[]',
  null: 'null',
  any: 'Reply<Text>',
}

/** The compiler lists every order of a command's options, and there are factorially many. */
const MAX_PERMUTED_OPTIONS = 4
/** Even in one order, it lists every choice among them. */
const MAX_LISTED_OPTIONS = 8

/** @type {(items: string[]) => string} */
const union = (items) => [...new Set(items)].join(' | ')

/** @type {(name: string) => string} */
const camelCase = (name) => name.toLowerCase().replace(/[-|.](.)/g, (_, letter) => letter.toUpperCase())

/** @type {(command: Command) => string} */
const optionsName = ({ name }) => `${camelCase(`-${name}`)}Options`

/** @type {(parts: Part[], word: string) => boolean} */
const mentions = (parts, word) => leaves(parts).some(({ name }) => name === word)

/** @type {(part: Part) => boolean} */
function isOneWord(part) {
  return (
    part.kind !== 'group' || (!part.repeated && !part.optional && part.branches.every((b) => b.length === 1))
  )
}

/**
 * The type of any one word of a part.
 * @type {(part: Part) => string}
 */
function wordType(part) {
  if (part.kind === 'group') return union(leaves([part]).map(wordType))
  if (part.kind === 'token') return `'${part.name}' | '${part.name.toLowerCase()}'`
  if (part.json) return 'JsonInput'
  return part.numeric ? 'Numeric' : 'Value'
}

/**
 * Branches that are one token share a tuple, since the compiler multiplies out every union of tuples.
 * @type {(branches: Part[][]) => string}
 */
function tuples(branches) {
  const flags = branches.filter((parts) => parts.length === 1 && parts[0]?.kind === 'token')
  const others = branches.filter((parts) => !flags.includes(parts))
  const shared = flags.length > 0 ? [`[${union(flags.flat().map(wordType))}]`] : []
  return union([...shared, ...others.map((parts) => `[${parts.map(element).join(', ')}]`)])
}

/**
 * A part as an element of a tuple type.
 * @type {(part: Part) => string}
 */
function element(part) {
  if (part.kind === 'argument') return `${camelCase(part.name)}: ${wordType(part)}`
  if (part.kind === 'token' || isOneWord(part)) return wordType(part)
  const group = leaves([part])
  // An array is one value here, so none is spread.
  if (part.repeated && group.some((it) => it.kind === 'argument' && it.json))
    return `...[${group.map(element).join(', ')}, ...more: JsonInput[]]`
  if (part.repeated) return `...Many<${wordType(part)}>`
  return `...(${tuples(part.optional ? [[], ...part.branches] : part.branches)})`
}

/**
 * A parameter list: named parameters for as long as each part is one word, and a rest parameter after that.
 * @param {Part[]} parts
 * @param {string[]} tail further tuple elements
 * @returns {string[]}
 */
function parameters(parts, tail = []) {
  const split = parts.every(isOneWord) ? parts.length : parts.findIndex((part) => !isOneWord(part))
  const named = parts
    .slice(0, split)
    .map((part, index) => (part.kind === 'argument' ? element(part) : `token${index + 1}: ${wordType(part)}`))
  const rest = [...parts.slice(split).map(element), ...tail]
  if (rest.every((item) => /^\w+: /.test(item))) return [...named, ...rest]
  return [...named, rest.length === 1 ? `...args: ${rest[0]?.slice(3)}` : `...args: [${rest.join(', ')}]`]
}

/** @type {(values: Part[]) => string} */
function propertyType(values) {
  const [first] = values
  if (!first) return 'boolean'
  const counting = countingOf(values)
  if (counting) return counting === 'named' ? 'Readonly<Record<string, Parameter>>' : 'readonly Value[]'
  if (isRepeated(first)) return `readonly (${wordType(first)})[]`
  const [, second] = values
  if (second && isOptional(first))
    return `${wordType(second)} | readonly [${wordType(first)}, ${wordType(second)}]`
  if (isOptional(second)) return `${wordType(first)} | readonly ${tuples([values])}`
  return values.length === 1 ? wordType(first) : `readonly ${tuples([values])}`
}

/** @type {(command: Command, form: Form) => Case[]} */
function casesOf(command, form) {
  /** @type {Case[]} */
  const cases = []
  /** @type {Group[]} */
  const excluded = []
  for (const { word, reply } of replyVariants(command).reverse()) {
    if (mentions([...form.before, ...form.after], word)) return [...cases, { reply, excluded }]
    const needed = form.options.find((option) => mentions([option], word))
    if (!needed) continue
    cases.push({ reply, needed, excluded: [...excluded] })
    excluded.push(needed)
  }
  return [...cases, { reply: command.reply ?? '', excluded }]
}

/**
 * The options in the order of the syntax, but for the needed one, which may stand anywhere among them.
 * @type {(options: Group[], needed: Group | undefined) => string[]}
 */
function inOrder(options, needed) {
  const others = options
    .filter((option) => option !== needed)
    .map(({ branches }) => `...(${tuples([[], ...branches])})`)
  if (!needed) return others
  const places = Array.from({ length: others.length + 1 }, (_, place) =>
    others.toSpliced(place, 0, `...(${tuples(needed.branches)})`),
  )
  return [`...(${union(places.map((elements) => `[${elements.join(', ')}]`))})`]
}

/** @type {(form: Form) => string[]} */
function withAnyWords({ before, options, after }) {
  const split = before.some(isRepeated) ? before.findIndex(isRepeated) : before.length
  const word = union(leaves([...before.slice(split), ...options, ...after]).map(wordType))
  return parameters(before.slice(0, split), [word, `...Many<${word}>`])
}

/** @type {(form: Form, replyCase: Case) => string[]} */
function withTokens({ before, options, after }, { needed, excluded }) {
  const allowed = options.filter((option) => !excluded.includes(option))
  if (options.length > MAX_PERMUTED_OPTIONS) {
    return parameters(before, [...inOrder(allowed, needed), ...after.map(element)])
  }
  const groups = allowed.map((option, index) => `${index}: ${tuples(option.branches)}`).join('; ')
  const anyOrder = `...AnyOrder<{ ${groups} }${needed ? `, ${allowed.indexOf(needed)}` : ''}>`
  return parameters(before, [...(allowed.length > 0 ? [anyOrder] : []), ...after.map(element)])
}

/**
 * The type of the option objects that are sure to cause a case.
 * @type {(command: Command, replyCase: Case) => string}
 */
function optionsType(command, { needed, excluded }) {
  const present = propertiesOf(needed ? [needed] : []).map(
    ({ property, values }) => `{ '${property}': ${values.length > 0 ? propertyType(values) : 'true'} }`,
  )
  const absent = propertiesOf(excluded).map(({ property }) => `{ '${property}'?: false | undefined }`)
  return [optionsName(command), ...(needed ? [`(${union(present)})`] : []), ...absent].join(' & ')
}

/** @type {(command: Command, form: Form) => Overload[]} */
function overloadsOf(command, form) {
  const { before, options, after } = form
  const cases = casesOf(command, form)
  const plain = { parameters: parameters([...before, ...after]), reply: cases.at(-1)?.reply ?? '' }
  if (takesPairs(form)) {
    const withObject = parameters(before.slice(0, -1), ['pairs: Pairs | T'])
    return [{ ...plain, parameters: withObject, generic: '<T extends Fields<T>>' }, plain]
  }
  if (options.length === 0) return [plain]

  // The last case serves option objects whose values are known only at run time.
  const anyCase = { reply: union(cases.map(({ reply }) => reply)), excluded: [] }
  const withObjects = (cases.length > 1 ? [...cases, anyCase] : cases).flatMap((replyCase) => {
    const object = `options: ${optionsType(command, replyCase)}`
    const lists = [parameters([...before, ...after], [object])]
    if (after.length > 0) lists.push(parameters(before, [object, ...after.map(element)]))
    return lists.map((list) => ({ parameters: list, reply: replyCase.reply }))
  })
  const tokens = (options.length > MAX_LISTED_OPTIONS ? [] : cases).map((replyCase) => ({
    parameters: withTokens(form, replyCase),
    reply: replyCase.reply,
  }))
  if (options.length > MAX_PERMUTED_OPTIONS)
    tokens.push({ parameters: withAnyWords(form), reply: anyCase.reply })
  // A list of values in the plain overload would also match tokens that change the reply.
  return [...(after.some(isRepeated) ? [] : [plain]), ...withObjects, ...tokens]
}

/** What precedes the dot in a command's name, or nothing. */
const namespaceOf = (/** @type {Command} */ { name }) => /^(\w+)\./.exec(name)?.[1] ?? ''

/** @type {(reply: string) => string | undefined} */
function typeParameters(reply) {
  if (reply.includes('int64')) return '<Int extends number | bigint = number>'
  if (reply.includes('each')) return "<Path extends string = '.'>"
  if (/documents|rows/.test(reply)) return '<T = Record<string, Json>>'
  return reply.includes('json') ? '<T = Json>' : undefined
}

/** @type {(command: Command) => string[]} */
function signatures(command) {
  const method = command.name.split('|')[0]?.replace(/^\w+\./, '')
  return formsOf(command)
    .flatMap((form) => overloadsOf(command, form))
    .map(({ parameters, reply, generic: own = '' }) => {
      const type = reply.replace(/\w+/g, (word) => {
        const replyType = REPLY_TYPES[word]
        if (!replyType) throw new Error(`Unknown word "${word}" in the reply of ${command.name}`)
        return replyType
      })
      const result = type.replace('Int', 'NoInfer<Int>').replace('PerMatch<', 'PerMatch<Path, ')
      const list = parameters.join(', ').replace('path: Value', reply.includes('each') ? 'path: Path' : '$&')
      const head = `'${method}'${typeParameters(reply) ?? own}(${list})`
      return `  /** ${command.summary} */\n  ${head}: Results<${result}, Earlier>[M]`
    })
}

/** @type {(command: Command) => string[]} */
function optionsInterface(command) {
  const properties = propertiesOf(formsOf(command).at(-1)?.options ?? [])
  if (properties.length === 0) return []
  const lines = properties.map(
    ({ property, values }) => `  '${property}'?: ${propertyType(values)} | undefined`,
  )
  return [`export interface ${optionsName(command)} {`, ...lines, '}', '']
}

/**
 * @param {Command[]} table
 * @returns {string} the source of pkg/src/generated/commands.ts
 */
export function renderTypes(table) {
  const runnable = table.filter((command) => command.reply && command.method !== false)
  const namespaces = [...new Set(runnable.map(namespaceOf))].filter(Boolean)
  /** @type {(name: string, members: string[]) => string[]} */
  const declare = (name, members) => [
    `export interface ${name}<M extends Mode, Text, Earlier extends unknown[] = unknown[]> {`,
    ...members,
    '}',
    '',
  ]
  /** @type {(namespace: string) => string} */
  const interfaceOf = (namespace) => `${camelCase(namespace && `-${namespace}`)}Commands`
  return [
    "import type { AggregateResult, AnyOrder, Fields, IndexInfo, Json, JsonInput, Keyed, Many, Mode, Named, Numeric, Ok, Pairs, Parameter, PerMatch, Reply, Results, SearchResult, Spelling, StreamEntry, Toggled, Value } from '../api.js'",
    '',
    ...runnable.flatMap(optionsInterface),
    ...['', ...namespaces].flatMap((namespace) =>
      declare(
        interfaceOf(namespace),
        runnable.filter((it) => namespaceOf(it) === namespace).flatMap(signatures),
      ),
    ),
    ...declare(
      'Namespaces',
      namespaces.map((namespace) => `  readonly ${namespace}: ${interfaceOf(namespace)}<M, Text, Earlier>`),
    ),
  ].join('\n')
}
