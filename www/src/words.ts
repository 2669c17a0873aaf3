// redis-cli's quoting, in both directions.

const ESCAPED = new Map([
  ['n', '\n'],
  ['r', '\r'],
  ['t', '\t'],
  ['b', '\b'],
  ['a', '\x07'],
])
const ESCAPE_OF = new Map(
  [...ESCAPED, ['"', '"'], ['\\', '\\']].map(([letter, byte]) => [byte, `\\${letter}`]),
)

/** Bare text, then perhaps a quoted part, which must end the word. */
const WORD = /\s*(?=\S)([^\s"']*)(?:"((?:\\.|[^"\\])*)"|'((?:\\'|\\(?!')|[^'\\])*)')?(?=\s|$)/gsy

const encoder = new TextEncoder()

function unescapeDoubleQuoted(text: string): number[] {
  return [...text.matchAll(/\\x([\da-fA-F]{2})|\\(.)|[^\\]+/gsu)].flatMap(([plain, hex, letter]) =>
    hex ? [Number.parseInt(hex, 16)] : [...encoder.encode(letter ? (ESCAPED.get(letter) ?? letter) : plain)],
  )
}

/** Splits a line into arguments, or gives undefined if its quotes are unbalanced. */
export function splitWords(line: string): Uint8Array[] | undefined {
  const matches = [...line.matchAll(WORD)]
  if (matches.map(([whole]) => whole).join('') !== line.trimEnd()) return undefined
  return matches.map(([, bare = '', doubleQuoted = '', singleQuoted = '']) =>
    Uint8Array.from([
      ...encoder.encode(bare + singleQuoted.replaceAll("\\'", "'")),
      ...unescapeDoubleQuoted(doubleQuoted),
    ]),
  )
}

/** Bytes in double quotes, with all but printable ASCII escaped. */
export function quote(bytes: Uint8Array): string {
  const shown = Array.from(bytes, (byte) => {
    const character = String.fromCharCode(byte)
    const isPrintable = byte >= 0x20 && byte < 0x7f
    return ESCAPE_OF.get(character) ?? (isPrintable ? character : `\\x${byte.toString(16).padStart(2, '0')}`)
  })
  return `"${shown.join('')}"`
}

export function textOf(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes)
}
