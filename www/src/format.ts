// Replies as redis-cli prints them.
import type { Reply } from 'minium'
import { findCommand } from './table.ts'
import { quote, textOf } from './words.ts'

/** More than this would make the page slow to lay out. */
const MAX_BYTES = 100_000
const MAX_ITEMS = 2000

const ANSWERS_IN_PLAIN_TEXT = /^(BGREWRITEAOF|BGSAVE|INFO|RESET|TYPE|\w+ HELP)$/

/** The client gives status lines and values alike as bytes; the command says which they are. */
function isPlainText(words: string[]): boolean {
  const { name = '', reply = '' } = findCommand(words) ?? {}
  if (name === 'PING') return words.length === 1
  if (name === 'SET') return !words.slice(3).some((word) => word.toUpperCase() === 'GET')
  return reply.startsWith('ok') || ANSWERS_IN_PLAIN_TEXT.test(name)
}

function formatBytes(bytes: Uint8Array): string {
  const rest = bytes.length - MAX_BYTES
  return quote(bytes.subarray(0, MAX_BYTES)) + (rest > 0 ? ` … and ${rest} more bytes` : '')
}

function lines(reply: Reply<Uint8Array>, show: (bytes: Uint8Array) => string): string[] {
  if (reply === null) return ['(nil)']
  if (reply instanceof Uint8Array) return [show(reply)]
  if (!Array.isArray(reply)) return [`(integer) ${reply}`]
  if (reply.length === 0) return ['(empty array)']
  const width = String(reply.length).length
  const shown = reply.slice(0, MAX_ITEMS).flatMap((item, index) => {
    const label = `${String(index + 1).padStart(width)}) `
    return lines(item, show).map((line, row) => (row === 0 ? label : ' '.repeat(label.length)) + line)
  })
  return reply.length > MAX_ITEMS ? [...shown, `… and ${reply.length - MAX_ITEMS} more`] : shown
}

export function formatReply(words: string[], reply: Reply<Uint8Array>): string {
  return lines(reply, isPlainText(words) ? textOf : formatBytes).join('\n')
}
