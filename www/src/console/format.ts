// Replies as redis-cli prints them.
import type { Reply } from 'minium'
import { quote, textOf } from '../words.ts'
import { findCommand, isMarked } from './table.ts'

/** More than this would make the page slow to lay out. */
const MAX_BYTES = 100_000
const MAX_ITEMS = 2000

type Show = (bytes: Uint8Array) => string

/** The client gives status lines and values alike as bytes; the command says which they are. */
function showerFor(words: string[]): Show {
  const { name = '', reply = '' } = findCommand(words) ?? {}
  let isPlain = reply.startsWith('ok') || isMarked(words, 'text')
  if (name === 'PING') isPlain = words.length === 1
  if (name === 'SET') isPlain = !words.slice(3).some((word) => word.toUpperCase() === 'GET')
  return isPlain ? textOf : formatBytes
}

function formatBytes(bytes: Uint8Array): string {
  const rest = bytes.length - MAX_BYTES
  return quote(bytes.subarray(0, MAX_BYTES)) + (rest > 0 ? ` … and ${rest} more bytes` : '')
}

function lines(reply: Reply<Uint8Array> | Error, show: Show, showItems: Show[] = []): string[] {
  if (reply === null) return ['(nil)']
  if (reply instanceof Error) return [`(error) ${reply.message}`]
  if (reply instanceof Uint8Array) return [show(reply)]
  if (!Array.isArray(reply)) return [`(integer) ${reply}`]
  if (reply.length === 0) return ['(empty array)']
  const width = String(reply.length).length
  const shown = reply.slice(0, MAX_ITEMS).flatMap((item, index) => {
    const label = `${String(index + 1).padStart(width)}) `
    return lines(item, showItems[index] ?? show).map(
      (line, row) => (row === 0 ? label : ' '.repeat(label.length)) + line,
    )
  })
  return reply.length > MAX_ITEMS ? [...shown, `… and ${reply.length - MAX_ITEMS} more`] : shown
}

/** `queued` are the commands that an EXEC has run. */
export function formatReply(reply: Reply<Uint8Array>, words: string[] = [], queued: string[][] = []): string {
  return lines(reply, showerFor(words), queued.map(showerFor)).join('\n')
}
