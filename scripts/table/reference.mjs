// Generates the descriptions of the commands: docs/commands.md, and commands.json for consoles.
import { readParts } from './parts.mjs'
import { replyVariants } from './read.mjs'

/** @import { Command } from './read.mjs' */

const INTRODUCTION = `# Commands

Generated from the command table by \`npm run docs\`. Each command is a method of [the API](api.md), and
each token in \`[ ]\` is also a property of its option object. \`a...\` means one or more.

The result is the one in JavaScript. \`pairs\` is an array of strings, in which each member is followed by its
score or value if the command returns those. An \`int64\` is a number, or a bigint beyond 2^53. An \`entry\` is
\`[id, [field, value, …]]\`, and \`keyed<K, T>\` is an array of \`[K, T]\`.

A command with a dot in its name is a method of a namespace, such as \`db.json.get\`. A \`json\` result is a JavaScript
value. \`each<T>\` is an array with a \`T\` or null for each match of a [path](json.md#paths), or one \`T\` for a legacy path.

A command that names a part is not in the core, so a page [fetches that part](packaging.md#code-that-loads-on-demand) when it
first runs the command.
`

const parts = readParts()

/** @type {(command: Command) => string} */
function partOf({ part, group }) {
  const name = part ?? parts.find(({ groups }) => groups.includes(group))?.name ?? 'core'
  // A caller's command of this part waits for Lua too.
  return name === 'core' ? '' : code(name === 'functions' ? 'lua' : name)
}

function renderParts() {
  const rows = parts.map(
    ({ name, summary, needs }) => `| ${code(name)} | ${summary} | ${needs.map(code).join(', ')} |`,
  )
  return ['## Parts', '', '| Part | What it has | It brings along |', '|---|---|---|', ...rows, ''].join('\n')
}

/** @type {(command: Command) => string} */
const title = ({ name }) => name.replace('|', ' ').toUpperCase()

/** @type {(command: Command) => string} */
const plainSyntax = ({ syntax = '' }) => syntax.replace(/:(int|num|json)\b/g, '')

/** @type {(text: string) => string} */
const code = (text) => `\`${text.trim().replaceAll('|', '\\|')}\``

/** @type {(table: Command[]) => Command[]} */
const runnable = (table) => table.filter(({ reply }) => reply).sort((a, b) => (title(a) < title(b) ? -1 : 1))

/** @type {(command: Command) => string} */
function row(command) {
  const variants = replyVariants(command).map(({ word, reply }) => `with ${word}: ${code(reply)}`)
  const result = [code(command.reply ?? ''), ...variants].join('; ')
  return `| ${code(`${title(command)} ${plainSyntax(command)}`)} | ${command.summary} | ${result} | ${partOf(command)} |`
}

/** @type {(table: Command[]) => string} */
export function renderReference(table) {
  const sections = [...new Set(table.map(({ group }) => group))].sort().map((group) => {
    const heading = group
      .replace('_', ' ')
      .replace('json', 'JSON')
      .replace(/^./, (letter) => letter.toUpperCase())
    const rows = runnable(table.filter((command) => command.group === group)).map(row)
    return [
      `## ${heading}`,
      '',
      '| Command | What it does | Result | Part |',
      '|---|---|---|---|',
      ...rows,
      '',
    ].join('\n')
  })
  return [INTRODUCTION, renderParts(), ...sections].join('\n')
}

/** @type {(table: Command[]) => string} */
export function renderCatalog(table) {
  const entries = runnable(table).map((command) => ({
    name: title(command),
    group: command.group,
    syntax: plainSyntax(command),
    summary: command.summary,
    reply: command.reply,
    arity: command.arity,
    flags: command.flags?.split(' ') ?? [],
    client: command.client?.split(' ') ?? [],
  }))
  return `${JSON.stringify(entries)}\n`
}
