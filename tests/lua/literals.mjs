// Lua source for numbers and strings. Here and in the other generators, one character is one byte.

const words = (text) => text.trim().split(/\s+/)

const NUMERALS = words(`0.5 .25 3. 1e2 1E-2 2.5e+3 0x10 0XfF 0.1 1.1 0.0001 0.00001 99.99 123456.789 007
  1e14 1e15 1e100 1e308 1e309 5e-324 2147483647 2147483648 4294967296 9007199254740993 99999999999999.9
  9223372036854775807 18446744073709551615 1700000000000 0.30000000000000004 999999.9999`)
const NUMERIC_TEXT = [
  ...words('10 -3 +7 0x1F 0x1p2 1e1 1e .5 5. -0 1e999 inf -inf 007 0x 1,5 --1 ff z 11 101 1_0'),
  ...['', ' ', ' 12 ', '\t4\n', '1 2', '3\0', '\x0b2'],
]
const TEXT = [
  ...words(
    'a b ab abc aaa hello Hello,World key:1 a.b.c (a(b)c) [x] 100% a-z ^$ x=1;y=22 THE_end 3.14 \\ " \'',
  ),
  ...['', ' ', 'one two  three', ' pad ', 'a\0b', '\r\n', 'a\tb', '\xff\xfe', '\xc3\xa9', '\x7f\x01', ']]'],
]

export const smallInteger = (g) => String(g.int(-4, 9))

export const numeral = (g) =>
  g.weighted(
    [8, () => String(g.int(0, 9))],
    [2, () => String(g.int(0, 100_000))],
    [2, () => (g.fraction() * 10 ** g.int(-3, 9)).toFixed(g.int(1, 8))],
    [1, () => (g.fraction() * 10 ** g.int(-20, 20)).toExponential()],
    [3, () => g.oneOf(...NUMERALS)],
  )

const ESCAPES = { '\n': 'n', '\r': 'r', '\t': 't', '\x0b': 'v', '\\': '\\', '"': '"', "'": "'" }

/** Spells the text in any of the ways that Lua has. */
export function quote(g, text) {
  if (g.chance(0.1) && !/[\r[\]]|^\n/.test(text)) {
    const level = '='.repeat(g.int(0, 2))
    return ` [${level}[${g.oneOf('', '\n', '\r\n')}${text}]${level}]`
  }
  const spell = (char) => {
    if (char === '\n' && g.chance(0.3)) return '\\\n'
    if (char in ESCAPES) return `\\${ESCAPES[char]}`
    return g.chance(char < ' ' ? 0.7 : 0.02) ? `\\${String(char.charCodeAt(0)).padStart(3, '0')}` : char
  }
  const mark = g.oneOf('"', "'")
  return mark + [...text].map(spell).join('') + mark
}

export const text = (g) =>
  g.weighted(
    [6, () => g.oneOf(...TEXT)],
    [2, () => g.oneOf(...TEXT) + g.oneOf(...TEXT)],
    [2, () => g.times(g.int(0, 12), () => g.oneOf(...'aab1 (),.X')).join('')],
    [1, () => g.oneOf(...NUMERIC_TEXT)],
  )

export const numericText = (g) => quote(g, g.chance(0.6) ? g.oneOf(...NUMERIC_TEXT) : numeral(g))

const CLASSES = words('%a %c %d %l %p %s %u %w %x %z %A %D %S %W %Z %. %% %( %- %y')
const SETS = words('[ab] [^a] [a-c] [%d,] [^%s] []] [^]] [a-] [%a-z] [%]] [1-9%.] [-a] [z-a] [%w_]')
const FAULTS = words('% [ [a [^ ( ) %b %ba %f %fa %0 %9 [%')

export function pattern(g, depth = 0) {
  const item = () => g.oneOf('.', ...[[...'aabc1 ,'], CLASSES, SETS].map((all) => () => g.oneOf(...all)))
  const element = () =>
    g.weighted(
      [20, () => item() + g.oneOf('', '', '*', '+', '-', '?')],
      [depth < 2 ? 6 : 0, () => `(${pattern(g, depth + 1)})`],
      [3, () => g.oneOf('()', '%b()', '%baa', '%1', '%2', () => `%f${g.oneOf(...SETS)}`)],
      [1, () => g.oneOf(...'^$*-?]\0', () => g.oneOf(...FAULTS))],
    )
  const body = g.times(g.int(depth ? 1 : 0, 3), element).join('')
  return depth ? body : g.weighted([5, ''], [1, '^']) + body + g.weighted([5, ''], [1, '$'])
}

/** JSON as cjson takes it, now and then with a fault. */
export function json(g, depth = 0) {
  const some = (item) => g.times(g.int(0, 3), item).join(g.oneOf(',', ' ,\n'))
  const escapes = words('\\n \\" \\\\ \\/ \\b \\f \\u0041 \\u00e9 \\u20AC \\u0000 \\ud83d\\ude00 a b \xff')
  const string = () => `"${g.times(g.int(0, 3), () => g.oneOf(...escapes)).join('')}"`
  const odd = `+1 01 0x1f inf -Infinity nan 1. .5 -.5 - 1e nul tru "\\x" "\\ud800" "\\udc00a" "\\u12" "a [1,] {1:2} } \0`
  return g.weighted(
    [4, () => g.oneOf('', '-') + g.oneOf(g.int(0, 999), g.fraction() * 10 ** g.int(-9, 25))],
    [4, string],
    [2, () => g.oneOf('true', 'false', 'null')],
    [depth < 3 ? 4 : 0, () => `[${some(() => json(g, depth + 1))}]`],
    [depth < 3 ? 4 : 0, () => `{${some(() => `${string()}${g.oneOf(':', '\t: ')}${json(g, depth + 1)}`)}}`],
    [0.7, () => g.oneOf(...words(odd))],
  )
}
