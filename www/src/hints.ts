// Help while typing, and the HELP command.
import { type Command, commands, findCommand } from './table.ts'

export interface Hint {
  syntax: string
  summary: string
}

const MAX_CANDIDATES = 12
const KEYS_HINT = '↑ ↓ history · Tab completes · CLEAR empties the screen'

const usage = ({ name, syntax }: Command): string => `${name} ${syntax}`.trim()

function candidates(line: string): string[] {
  const typed = line.trimStart().toUpperCase()
  // Until the first word is whole, a command with subcommands stands for all of them.
  const names = commands.map(({ name }) => (typed.includes(' ') ? name : (name.split(' ')[0] as string)))
  return [...new Set(names)].filter((name) => typed && name.startsWith(typed))
}

export function hintFor(line: string): Hint {
  const command = findCommand(line.trim().split(/\s+/))
  if (command) return { syntax: usage(command), summary: command.summary }
  const names = candidates(line)
  const more = names.length > MAX_CANDIDATES ? ' …' : ''
  return { syntax: names.slice(0, MAX_CANDIDATES).join(' · ') + more, summary: KEYS_HINT }
}

/** The line, extended as far as all the names that start with it agree; undefined if that adds nothing. */
export function complete(line: string): string | undefined {
  const names = candidates(line).map((name) => `${name} `)
  let shared = names[0] ?? ''
  while (!names.every((name) => name.startsWith(shared))) shared = shared.slice(0, -1)
  return shared.length > line.trimStart().length ? shared : undefined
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
