// Help while typing, and the HELP command.
import { type Command, commands, findCommand } from './table.ts'

export interface Hint {
  /** The part of the syntax that has been typed, and what is still to come. */
  typed: string
  ahead: string
  summary: string
}

const MAX_CANDIDATES = 12
const KEYS_HINT = 'Tab completes · ↑ ↓ history · Shift+Enter adds a line · HELP lists the commands'

const usage = ({ name, syntax }: Command): string => `${name} ${syntax}`.trim()

/** Each word with its quotes, which may be unclosed. The last is the one being typed, and may be empty. */
const wordsOf = (line: string): string[] =>
  `${line}\0`.match(/(?:[^\s"']|"(?:\\.|[^"\\])*"?|'[^']*'?)+/g)?.map((word) => word.replace('\0', '')) ?? []

/** The arguments that always come first, one word each. */
const leadingOf = ({ syntax }: Command): string[] =>
  /^(?:[a-z][\w-]*(?: |$))*/.exec(syntax)?.[0].match(/\S+/g) ?? []

/** What the last word could become: a command, a subcommand or an option. */
function candidates(words: string[]): string[] {
  const [typed, before] = [(words.at(-1) as string).toUpperCase(), words.slice(0, -1)]
  const command = findCommand(before)
  let names: string[]
  if (command) {
    const isPastLeading = before.length >= command.name.split(' ').length + leadingOf(command).length
    names = (isPastLeading && command.syntax.match(/\b[A-Z][A-Z_-]*\b/g)) || []
  } else {
    const start = before.map((word) => `${word.toUpperCase()} `).join('')
    names = commands
      .filter(({ name }) => name.startsWith(start))
      .map(({ name }) => name.split(' ')[before.length])
  }
  return [...new Set(names)].filter((name) => name.startsWith(typed))
}

export function hintFor(line: string): Hint {
  const words = wordsOf(line)
  const command = findCommand(words)
  if (command) {
    const name = command.name.split(' ')
    const done = Math.min(Math.max(words.length - 1 - name.length, 0), leadingOf(command).length)
    const parts = usage(command).split(' ')
    const [typed, ahead] = [parts.slice(0, name.length + done), parts.slice(name.length + done)]
    return { typed: typed.join(' '), ahead: ahead.join(' '), summary: command.summary }
  }
  const names = line.trim() ? candidates(words) : []
  const more = names.length > MAX_CANDIDATES ? ' …' : ''
  return { typed: '', ahead: names.slice(0, MAX_CANDIDATES).join(' · ') + more, summary: KEYS_HINT }
}

/** The line, extended as far as all candidates agree. Undefined if that adds nothing, so Tab can leave the field. */
export function complete(line: string): string | undefined {
  const words = wordsOf(line)
  const typed = words.at(-1) as string
  const names = candidates(words).map((name) => `${name} `)
  let shared = names[0] ?? ''
  while (!names.every((name) => name.startsWith(shared))) shared = shared.slice(0, -1)
  return typed && shared.length > typed.length ? line.slice(0, -typed.length) + shared : undefined
}

export function help(topic: string[]): string {
  const command = findCommand(topic)
  if (command) return `${usage(command)}\n${command.summary}`
  const groups = [...new Set(commands.map(({ group }) => group))].sort()
  const namesIn = (group: string): string[] =>
    commands.filter((each) => each.group === group).map(({ name }) => name)
  const listing = groups.map((group) => `${group.replace('_', ' ')}: ${namesIn(group).join(', ')}`)
  return [...listing, 'HELP and a name describes one command.'].join('\n\n')
}
