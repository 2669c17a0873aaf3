// The vocabulary of the generators. Pools are small so that commands meet each other's data.
import { Random } from '../support/random.mjs'

const words = (text) => text.trim().split(/\s+/)

/** Integers at the limits of each width that Redis stores, and of each range that it accepts. */
export const EDGE_INTEGERS = words(`
  0 -1 127 128 4095 4096 -4096 -4097 9999 10000 32767 32768 -32768 -32769 8388607 8388608 -8388609
  2147483647 2147483648 -2147483648 -2147483649 4294967295 4294967296 4294967297 -4294967296
  9007199254740993 9223372036854775 9223372036854776 -9223372036854776
  4611686018427387903 4611686018427387904 -4611686018427387903 -4611686018427387904
  9223372036854775806 9223372036854775807 -9223372036854775807 -9223372036854775808`)

const ALMOST_INTEGERS = [
  ...words(
    '+1 -0 00 007 -01 1.0 1e3 0x10 - 1a 9223372036854775808 -9223372036854775809 18446744073709551616',
  ),
  ...['', ' 1', '1 ', '1\n', '1\0'],
]

const EDGE_FLOATS = words(`
  inf +inf -inf Infinity -INF infinit nan -nan NaN -0 -0.0 0.0 .5 5. -.5 +.5 . 1e 1e+ e1 1E2 1e+2 1e-2 1,5
  0.1 0.2 0.30000000000000004 1e-5 1e-7 0.000001 1e15 1e17 1e20 1e21 1e22 123456789012345678901234567890
  1.7976931348623157e308 -1.7976931348623157e308 1e309 -1e309 2.2250738585072014e-308 5e-324 1e-400
  1e4932 1e5000 1e-5000 0x1p3 0x1.8 -0X.8P-1 0x 3.141592653589793238462643383279 4503599627370497.5`)

const ODD_STRINGS = [
  '',
  ' ',
  '\0',
  'a\0b',
  '\r\n',
  '\xff\xfe',
  'caf\xc3\xa9',
  'a b',
  '"\'\\',
  '*',
  '[a]',
  'A',
  '(a',
]

/** Either side of the lengths at which an encoding, or its length prefix, changes. */
const EDGE_LENGTHS = [8, 9, 20, 21, 31, 32, 39, 44, 45, 63, 64, 65, 127, 128, 255, 256]

const PATTERN_PARTS = words(
  String.raw`* * * ? a b m 1 : list set s [a-c] [^a] [c-a] [1-3] [] [^] [a [a-] ] \ \* \a [\]]`,
)

const ODD_KEYS = ['', 'k\0\xff\r\n', '12', 'K'.repeat(40), 'long-key-'.repeat(40)]
const KEYS_PER_FAMILY = 3

/** Absolute deadlines are drawn from here, far beyond any relative one, so they can be compared exactly. */
export const FIXED_DEADLINES_MS = { min: 4_102_444_800_000, max: 4_102_444_805_000 }

export class Arguments extends Random {
  #families
  #spread = this.oneOf(4, 12, 12, 40, 700)
  #valueKinds = this.oneOf(
    { word: 60, integer: 20, odd: 15, long: 5 },
    { word: 70, integer: 20, odd: 10, long: 0 },
    { word: 1, integer: 99, odd: 0, long: 0 },
  )

  /** `families` are the kinds of key in use, such as `list`. A seed also fixes the round's taste in values. */
  constructor(seed, families) {
    super(seed)
    this.#families = families
  }

  /** Usually a key of this family; sometimes any key, and so a wrong type. */
  key(family) {
    return this.chance(0.92) ? `${family}:${this.int(1, KEYS_PER_FAMILY)}` : this.anyKey()
  }

  anyKey() {
    if (this.chance(0.15)) return this.oneOf(...ODD_KEYS)
    return `${this.oneOf(...this.#families)}:${this.int(1, KEYS_PER_FAMILY)}`
  }

  /** `numkeys key...`, now and then miscounted. */
  countedKeys(key) {
    const keys = this.times(this.int(1, 3), key)
    return [this.chance(0.95) ? keys.length : this.integer(), keys]
  }

  /** A string value, element, field or member. */
  value() {
    const { word, integer, odd, long } = this.#valueKinds
    return this.weighted(
      [word, () => this.oneOf('a', 'b', ...this.times(3, () => `m${this.int(1, this.#spread)}`))],
      [integer, () => (this.chance(0.85) ? this.int(-2, this.#spread) : this.oneOf(...EDGE_INTEGERS))],
      [odd, () => this.oneOf(...ODD_STRINGS, ...ALMOST_INTEGERS)],
      [long, () => this.longValue()],
    )
  }

  longValue() {
    const length = this.chance(0.9) ? this.oneOf(...EDGE_LENGTHS) : this.oneOf(1000, 4095, 4096, 9000, 17_000)
    return ''.padEnd(length, this.oneOf('x', '9', 'ab\0\xff'))
  }

  /** Usually from `min` to `max`; sometimes extreme or misspelt. */
  integer(min = -5, max = 10) {
    return this.weighted(
      [88, () => this.int(min, max)],
      [9, () => this.oneOf(...EDGE_INTEGERS)],
      [3, () => this.oneOf(...ALMOST_INTEGERS)],
    )
  }

  index() {
    return this.chance(0.8) ? this.integer(-6, 6) : this.integer(-this.#spread, this.#spread)
  }

  /** Never extreme or misspelt, for commands with so many numbers that one would always be. */
  plainFloat() {
    return this.oneOf(
      () => this.int(-3, 6),
      () => this.int(-3, 6),
      () => this.int(-30, 60) / 10,
      () => (this.fraction() - 0.5) * 10 ** this.int(-9, 22),
    )
  }

  float() {
    return this.weighted(
      [80, () => this.plainFloat()],
      [14, () => this.oneOf(...EDGE_FLOATS)],
      [6, () => this.oneOf(...EDGE_INTEGERS, ...ALMOST_INTEGERS)],
    )
  }

  pattern() {
    return this.times(this.int(1, 4), () => this.oneOf(...PATTERN_PARTS)).join('') + this.oneOf('', '*')
  }

  database() {
    return this.weighted([85, () => this.oneOf(0, 0, 1, 15)], [15, () => this.integer(-1, 16)])
  }

  /** The argument of EX, PX, EXAT or PXAT. */
  time(unit) {
    const { min, max } = unit.endsWith('AT') ? FIXED_DEADLINES_MS : { min: 1e10, max: 1e12 }
    if (this.chance(0.15)) return this.integer(-1, 1)
    return Math.floor(this.int(min, max) / (unit.startsWith('P') ? 1 : 1000))
  }

  expiryOption() {
    const unit = this.oneOf('EX', 'PX', 'EXAT', 'PXAT')
    return [unit, this.time(unit)]
  }

  /** One or a few; now and then enough to outgrow an encoding. */
  some(choice) {
    return this.times(this.chance(0.93) ? this.int(1, 4) : this.int(1, this.#spread), choice)
  }

  maybe(choice, probability = 0.5) {
    return this.chance(probability) ? this.oneOf(choice) : []
  }

  /** Some of the options, in any order; now and then one twice. */
  options(...choices) {
    const probability = this.oneOf(0.15, 0.35, 0.7)
    const chosen = choices.map((choice) => this.maybe(choice, probability))
    return this.shuffled([...chosen, this.maybe(() => this.oneOf(...choices), 0.06)])
  }

  /** A word of the protocol, usually as given and sometimes in another letter case. */
  inAnyCase(word) {
    if (this.chance(0.85)) return word
    return [...word].map((letter) => this.oneOf(letter.toLowerCase(), letter.toUpperCase())).join('')
  }

  /** The arguments with one mistake: too few, too many, out of order or nonsense. */
  spoiled(args) {
    const at = this.int(0, Math.max(args.length - 1, 0))
    const junk = () =>
      this.oneOf('BOGUS', ...this.times(2, () => this.value()), this.float(), this.oneOf('', ...args))
    return this.oneOf(
      () => args.slice(0, at),
      () => args.toSpliced(at, 1),
      () => args.toSpliced(at, 1, junk()),
      () => args.toSpliced(at, 0, junk()),
      () => [...args, junk()],
      () => [...args.toSpliced(at, 1), ...args.slice(at, at + 1)],
    )
  }
}
