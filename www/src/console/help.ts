// The HELP command.
import { type Command, commands, findCommand, GROUPS, usage } from './table.ts'

const describe = (list: Command[]): string =>
  list.map((each) => `${usage(each)}\n  ${each.summary}`).join('\n')

const inGroup = (group: string): Command[] => commands.filter((each) => each.group === group)

function overview(): string {
  const namesIn = (group: string): string[] => [
    ...new Set(inGroup(group).map(({ name }) => name.split(' ')[0])),
  ]
  const listing = GROUPS.map((group) => `@${group}: ${namesIn(group).join(', ')}`)
  return [
    ...listing,
    'HELP also takes a command or a group, as in HELP SET, HELP CLIENT or HELP @list.',
  ].join('\n\n')
}

/** A command comes before a group of its name, which `@` asks for. */
function commandsOn(topic: string[]): Command[] {
  const name = topic.join(' ').toUpperCase()
  const command = findCommand(topic)
  // Its subcommands, or the commands of a namespace such as FT.
  const below = commands.filter((each) => [' ', '.'].some((mark) => each.name.startsWith(name + mark)))
  if (command || below.length > 0) return command ? [command, ...below] : below
  return inGroup(name.toLowerCase().replace(/^@/, '').replace(/[ -]/g, '_'))
}

export function help(topic: string[]): string {
  if (topic.length === 0) return overview()
  const found = commandsOn(topic)
  if (found.length === 0)
    throw new Error(`No command or group is called ${topic.join(' ')}. HELP lists them.`)
  return describe(found)
}
