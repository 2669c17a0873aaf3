// Expressions by type. Each has its type even where an operand is a mistake, so that lists never get
// holes and no address is ever shown: Lua promises nothing about either.
import { numeral, numericText, quote, smallInteger, text } from './literals.mjs'

export const TYPES = ['number', 'number', 'string', 'boolean', 'list', 'record']
const FIELDS = ['x', 'y', 'z', 'len', 'n']
const COMPARISONS = ['<', '<=', '>', '>=', '==', '~=']

/** What is visible at a place in a program. `g` is a `Random`. */
export class Scope {
  variables = []
  hasVarargs = false
  isInLoop = false
  /** The types that `return` must give. */
  results

  /** `mistakes` is the chance that an operand has any type at all. */
  constructor(g, mistakes) {
    this.g = g
    this.mistakes = mistakes
  }

  inner(changes) {
    return Object.assign(new Scope(), this, { variables: [...this.variables] }, changes)
  }

  /** There are few names, so they often hide each other. */
  declare(type, more) {
    const name = this.g.oneOf(...'abcdefghijklmnopqrstuvw')
    this.variables = [...this.variables.filter((known) => known.name !== name), { name, type, ...more }]
    return name
  }

  find(type, accept = () => true) {
    return this.g.oneOf(...this.variables.filter((variable) => variable.type === type && accept(variable)))
  }

  field() {
    const { g } = this
    return g.oneOf(`.${g.oneOf(...FIELDS)}`, () => `[ ${this.key()}]`)
  }

  /** An equal string may be made in more than one way. */
  key() {
    const { g } = this
    const name = g.oneOf(...FIELDS)
    return g.oneOf(`'${name}'`, `'${name}' .. ''`, `('${name.toUpperCase()}'):lower()`, 'true', '1.5', () =>
      smallInteger(g),
    )
  }

  /** Where a wrong type gives an error or is converted. */
  operand(type, depth) {
    const { g } = this
    if (!g.chance(this.mistakes)) return this.of(type, depth)
    return g.oneOf(
      () => numericText(g),
      () => this.any(depth),
    )
  }

  any(depth = 1) {
    const { g } = this
    return g.weighted([8, () => this.of(g.oneOf(...TYPES), depth)], [1, 'nil'], [0.3, 'type'])
  }

  /** In a form that may take a suffix. */
  prefix(type, depth) {
    const expression = this.operand(type, depth)
    return /^[a-z]$/.test(expression) ? expression : `(${expression})`
  }

  /** A call of a function whose first result has that type, if there is one. */
  call(type, depth) {
    const callee = this.find('function', ({ results }) => !type || results[0] === type)
    if (!callee) return undefined
    const given = callee.parameters.map((parameter) => this.of(parameter, depth))
    const extra = this.g.times(this.g.oneOf(0, 0, 1, 3), () => this.of('number', 0))
    return `${callee.name}(${[...given, ...extra].join(', ')})`
  }

  of(type, depth = 2) {
    const { g } = this
    if (depth > 0 && g.chance(0.6)) {
      const of = (wanted) => this.of(wanted, depth - 1)
      return g.weighted(
        [10, () => COMPOUNDS[type](this, depth - 1)],
        [3, () => `(${this.call(type, depth - 1) ?? of(type)})`],
        [type === 'boolean' ? 0 : 1, () => `(${of('boolean')} and ${of(type)} or ${of(type)})`],
      )
    }
    return (g.chance(0.7) && this.find(type)?.name) || LITERALS[type](this)
  }
}

const LITERALS = {
  number: ({ g }) => (g.chance(0.15) ? `(-${numeral(g)})` : numeral(g)),
  string: ({ g }) => quote(g, text(g)),
  boolean: ({ g }) => g.oneOf('true', 'false'),
  list: ({ g }) => `{${g.times(g.oneOf(0, 1, 2, 3, 4, 5, 9, 60), () => g.int(0, 9)).join(', ')}}`,
  record: () => '{}',
}

const COMPOUNDS = {
  number(s, depth) {
    const { g } = s
    const operand = () => s.operand('number', depth)
    const operation = () => ` ${g.oneOf(...'++--**/%')} ${operand()}`
    return g.weighted(
      [8, () => `(${operand()}${g.times(g.int(1, 3), operation).join('')})`],
      [1, () => `(- ${operand()})`],
      // Other powers depend on the C library in their last digit.
      [
        1,
        () => g.oneOf(`(2 ^ ${g.int(-3, 64)})`, `(${smallInteger(g)} ^ #${s.prefix('string', 0)}:sub(1, 5))`),
      ],
      [2, () => `#${s.of(g.oneOf('string', 'list'), depth)}`],
      [2, () => `(${s.prefix('list', depth)}[ ${g.oneOf(smallInteger(g), operand)}] or 0)`],
      [2, () => `((${s.of('record', depth)})${s.field()} or 1)`],
      [1, () => `math.${g.oneOf('floor', 'ceil', 'abs')}(${operand()})`],
      [1, () => `math.${g.oneOf('min', 'max')}(${operand()}, ${operand()})`],
      [1, () => `(tonumber(${numericText(g)}) or -1)`],
      [s.hasVarargs ? 3 : 0, () => g.oneOf("select('#', ...)", '(... or 2)', '((select(2, 0, ...)) or 3)')],
    )
  },
  string(s, depth) {
    const { g } = s
    const part = () => s.operand(g.oneOf('string', 'string', 'number'), depth)
    return g.weighted(
      [5, () => `(${g.times(g.int(2, 4), part).join(' .. ')})`],
      [1, () => `tostring(${s.of(g.oneOf('number', 'boolean', 'string'), depth)})`],
      [1, () => `type(${s.any(depth)})`],
      [1, () => `${s.prefix('string', depth)}:${g.oneOf('upper', 'lower', 'reverse')}()`],
      [2, () => `${s.prefix('string', depth)}:sub(${smallInteger(g)}, ${s.operand('number', depth)})`],
      [1, () => `table.concat(${s.of('list', depth)}, ',')`],
    )
  },
  boolean(s, depth) {
    const { g } = s
    const [of, type] = [() => s.of('boolean', depth), g.oneOf('number', 'number', 'string')]
    return g.weighted(
      [6, () => `(${s.operand(type, depth)} ${g.oneOf(...COMPARISONS)} ${s.operand(type, depth)})`],
      [2, () => `(${s.any(depth)} ${g.oneOf('==', '~=')} ${s.any(depth)})`],
      [2, () => `(not ${s.any(depth)})`],
      [3, () => `(${of()} ${g.oneOf('and', 'or')} ${of()} ${g.oneOf('and', 'or', '==')} ${of()})`],
    )
  },
  list(s, depth) {
    const { g } = s
    const items = g.times(g.int(0, 4), () => s.of('number', depth))
    const last = g.oneOf([], s.hasVarargs ? ['...'] : [], () => [`unpack(${s.of('list', 0)})`])
    const all = [...items, ...last]
    return `{${all.join(g.oneOf(', ', '; '))}${all.length > 0 ? g.oneOf('', '', ',') : ''}}`
  },
  record(s, depth) {
    const { g } = s
    const key = () => g.oneOf(...FIELDS, () => `[ ${s.key()}]`)
    const value = () => g.weighted([9, () => s.of('number', depth)], [1, 'nil'])
    const field = () => g.weighted([5, () => `${key()} = ${value()}`], [1, value])
    return `{${g.times(g.oneOf(1, 2, 3, 5, 30), field).join(', ')}}`
  },
}
