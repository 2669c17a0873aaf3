// Parses a command's syntax line, and works out the ways in which it can be called.

/**
 * @typedef {{ kind: 'token', name: string }} Token
 * @typedef {{ kind: 'argument', name: string, numeric: boolean, json: boolean }} Argument
 * @typedef {{ kind: 'group', branches: Part[][], optional: boolean, repeated: boolean }} Group
 * @typedef {Token | Argument | Group} Part
 *
 * @typedef {object} Form One way to call a command, once each optional argument is given or left out.
 * @property {Part[]} before
 * @property {Group[]} options optional groups that start with a token, and may come in any order
 * @property {Part[]} after
 */

/**
 * @param {string} syntax
 * @returns {Part[]}
 */
function parseSyntax(syntax) {
  const words = syntax.match(/\.\.\.|[\w-]+(:\w+)?|\S/g) ?? []
  let at = 0

  /** @returns {Part[]} */
  function sequence() {
    const parts = []
    while (at < words.length && !'|])'.includes(words[at] ?? '')) {
      const part = single()
      const repeated = words[at] === '...'
      if (repeated) at++
      parts.push(repeated ? repeat(part) : part)
    }
    return parts
  }

  /** @returns {Part} */
  function single() {
    const word = words[at++] ?? ''
    if (word === '[' || word === '(') {
      const branches = [sequence()]
      while (words[at++] === '|') branches.push(sequence())
      if (words[at - 1] !== (word === '[' ? ']' : ')')) throw new Error(`Unclosed ${word} in: ${syntax}`)
      return { kind: 'group', branches, optional: word === '[', repeated: false }
    }
    if (/^([A-Z][A-Z\d_-]*|[~=])$/.test(word)) return { kind: 'token', name: word }
    const [, name, type] = /^([a-z][a-z\d-]*)(:int|:num|:json)?$/.exec(word) ?? []
    if (!name) throw new Error(`Unexpected ${word} in: ${syntax}`)
    return { kind: 'argument', name, numeric: type === ':int' || type === ':num', json: type === ':json' }
  }

  const parts = sequence()
  if (at < words.length) throw new Error(`Unexpected ${words[at]} in: ${syntax}`)
  return parts
}

/** @type {(part: Part) => Group} */
function repeat(part) {
  if (part.kind === 'group') return { ...part, repeated: true }
  return { kind: 'group', branches: [[part]], optional: false, repeated: true }
}

/** @type {(part: Part) => boolean} */
function isOption(part) {
  return part.kind === 'group' && part.optional && part.branches.every(([first]) => first?.kind === 'token')
}

/** @type {(part: Part | undefined) => part is Group} */
export function isRepeated(part) {
  return part?.kind === 'group' && part.repeated
}

/** @type {(part: Part | undefined) => boolean} */
export function isOptional(part) {
  return part?.kind === 'group' && part.optional
}

/** @type {(parts: Part[]) => (Token | Argument)[]} */
export function leaves(parts) {
  return parts.flatMap((part) => (part.kind === 'group' ? leaves(part.branches.flat()) : [part]))
}

/**
 * Every sequence that results from giving or leaving out the optional parts other than options.
 * @param {Part[]} parts
 * @returns {Part[][]}
 */
function sequences([first, ...rest]) {
  if (!first) return [[]]
  const positional = first.kind === 'group' && first.optional && !isOption(first)
  const heads = positional ? [[], ...first.branches.flatMap(sequences)] : [[first]]
  return heads.flatMap((head) => sequences(rest).map((tail) => [...head, ...tail]))
}

/**
 * The forms of a command, the fullest last. A subcommand's name is its first token.
 * @param {import('./read.mjs').Command} command
 * @returns {Form[]}
 */
export function formsOf({ name, syntax = '' }) {
  const subcommand = name.split('|')[1]?.toUpperCase() ?? ''
  return sequences(parseSyntax(`${subcommand} ${syntax}`)).map((parts) => {
    const options = /** @type {Group[]} */ (parts.filter(isOption))
    const start = options[0] ? parts.indexOf(options[0]) : parts.length
    const after = parts.slice(start + options.length)
    if (after.some(isOption)) throw new Error(`The options of ${name} must be next to each other`)
    return { before: parts.slice(0, start), options, after }
  })
}

/**
 * The properties of an option object: each is a token in lower case, with the parts that follow it.
 * @param {Group[]} options
 * @returns {{ property: string, values: Part[] }[]}
 */
export function propertiesOf(options) {
  return options
    .flatMap((option) => option.branches)
    .map((branch) => ({ property: leaves(branch)[0]?.name.toLowerCase() ?? '', values: branch.slice(1) }))
}

/**
 * Whether a form ends with names and values that an object or a Map can give.
 * @param {Form} form
 * @returns {boolean}
 */
export function takesPairs({ before, options }) {
  const last = before.at(-1)
  if (options.length > 0 || !isRepeated(last)) return false
  const pair = leaves([last])
  return pair.length === 2 && pair.every((part) => part.kind === 'argument' && !part.numeric)
}

/**
 * Whether an option's values start with `nargs`, the number of the others, which a method can work out.
 * @param {Part[]} values
 * @returns {'counted' | 'named' | undefined} `named` if the others are pairs
 */
export function countingOf([first, ...rest]) {
  if (first?.kind !== 'argument' || first.name !== 'nargs' || rest.length !== 1) return undefined
  return takesPairs({ before: rest, options: [], after: [] }) ? 'named' : 'counted'
}
