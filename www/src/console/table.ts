// What the console knows about commands, from the command table.
import table from 'minium/commands.json'

export interface Command {
  /** As it is typed, such as `OBJECT ENCODING`. */
  name: string
  group: string
  summary: string
  syntax: string
  reply: string
  flags: string[]
  /** The words that src/commands/table/README.md lists for the client. */
  client: string[]
}

export const commands: Command[] = table

export const GROUPS = [...new Set(commands.map(({ group }) => group))].sort()

export const usage = ({ name, syntax }: Command): string => `${name} ${syntax}`.trim()

const byName = new Map(commands.map((command) => [command.name, command]))

/** The command, or subcommand, that these words start with. */
export function findCommand([first = '', second]: string[]): Command | undefined {
  return byName.get(`${first} ${second}`.toUpperCase()) ?? byName.get(first.toUpperCase())
}

/** Whether the command that these words start with has one of the given words for the client. */
export function isMarked(words: string[], ...marks: string[]): boolean {
  return findCommand(words)?.client.some((mark) => marks.includes(mark)) ?? false
}
