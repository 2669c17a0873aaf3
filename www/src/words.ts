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

export const bytesOf = (text: string): Uint8Array => new TextEncoder().encode(text)

function unescapeDoubleQuoted(text: string): number[] {
  return [...text.matchAll(/\\x([\da-fA-F]{2})|\\(.)|[^\\]+/gsu)].flatMap(([plain, hex, letter]) =>
    hex ? [Number.parseInt(hex, 16)] : [...bytesOf(letter ? (ESCAPED.get(letter) ?? letter) : plain)],
  )
}

/** Splits a line into arguments, or gives undefined if its quotes are unbalanced. */
export function splitWords(line: string): Uint8Array[] | undefined {
  const matches = [...line.matchAll(WORD)]
  if (matches.map(([whole]) => whole).join('') !== line.trimEnd()) return undefined
  return matches.map(([, bare = '', doubleQuoted = '', singleQuoted = '']) =>
    Uint8Array.from([
      ...bytesOf(bare + singleQuoted.replaceAll("\\'", "'")),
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

const strictDecoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })
/** Control characters, and those that hide or reorder text. An emoji's joiner does neither. */
const UNSEEN = /(?![\n\t\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u

/** Text as it is, and anything else in quotes with escapes. `parse` gives the same bytes back. */
export function show(bytes: Uint8Array, { isMultiline = false } = {}): string {
  try {
    const text = strictDecoder.decode(bytes)
    const isPlain = isMultiline || !/^$|^\s|\s$|[\n\t]/.test(text)
    if (isPlain && !UNSEEN.test(text) && !text.startsWith('"')) return text
  } catch {}
  return quote(bytes)
}

export function parse(text: string): Uint8Array {
  const words = text.startsWith('"') ? splitWords(text) : undefined
  return words?.length === 1 ? words[0] : bytesOf(text)
}

/** As `show`, cut short. */
export function preview(bytes: Uint8Array, most = 200): string {
  let end = most
  // Not in the middle of a character.
  while (end > most - 3 && bytes[end] >> 6 === 2) end--
  return bytes.length <= most ? show(bytes) : `${show(bytes.subarray(0, end))}…`
}

/** Splits pasted text into commands. A line break inside quotes belongs to its argument. */
export function splitLines(text: string): string[] {
  const commands: string[] = []
  let isOpen = false
  for (const line of text.split(/\r\n?|\n/)) {
    if (isOpen) commands.push(`${commands.pop()}\n${line}`)
    else if (/^\s*(#|$)/.test(line)) continue
    else commands.push(line)
    isOpen = !/^(?:[^"']|"(?:\\.|[^"\\])*"|'(?:\\'|\\(?!')|[^'\\])*')*$/s.test(commands.at(-1) as string)
  }
  return commands
}
