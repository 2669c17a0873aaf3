// Generates what the client needs to know of each command at run time.
import { replyVariants } from './read.mjs'
import { formsOf, isOptional, isRepeated, propertiesOf, takesPairs } from './syntax.mjs'

/** @import { Command } from './read.mjs' */

/**
 * @param {Command} command
 * @returns {object | undefined} an `ObjectForm` of pkg/src/client/arguments.ts
 */
function objectForm(command) {
  const form = formsOf(command).at(-1)
  if (form && takesPairs(form)) return { after: form.before.length - 1 }
  if (!form?.options.length) return undefined
  const counts = propertiesOf(form.options).map(({ property, values }) => [
    property,
    values.some(isRepeated) ? 'many' : values.some(isOptional) ? 'some' : values.length,
  ])
  return {
    after: form.before.length,
    options: Object.fromEntries(counts),
    leading: form.after.length > 0 || undefined,
  }
}

/** @type {(command: Command, flag: string) => boolean} */
const hasFlag = ({ flags = '' }, flag) => flags.split(' ').includes(flag)

/**
 * @param {Command} command
 * @returns {object} a `Routing` of pkg/src/routing/command.ts
 */
function routing({ keys = [], tips = '' }) {
  /** @type {(text: string) => (string | number)[]} */
  const wordsOf = (text) => text.split(' ').map((word) => (/^-?\d+$/.test(word) ? Number(word) : word))
  const specs = keys
    .filter((spec) => !spec.includes('unknown'))
    .map((spec) => spec.split(', ').slice(1).map(wordsOf))
  return {
    keys: specs.length > 0 ? specs : undefined,
    channels: keys.some((spec) => spec.startsWith('not_key')) || undefined,
    spread: /request_policy:(\w+)/.exec(tips)?.[1],
    merge: /response_policy:(\w+)/.exec(tips)?.[1],
  }
}

/**
 * @param {Command[]} table
 * @returns {string} the source of pkg/src/generated/table.ts
 */
export function renderMethods(table) {
  const entries = table
    .filter(({ name }) => !name.includes('|'))
    .map((command) => {
      const family = table.filter(({ name }) => name.split('|')[0] === command.name)
      const readers = family.filter((member) => hasFlag(member, 'readonly'))
      const reading = readers.map(({ name }) => name.split('|')[1])
      const forms = family
        .map((member) => [member.name.split('|')[1] ?? '', objectForm(member)])
        .filter(([, form]) => form)
      const replies = [command, ...replyVariants(command)].map(({ reply }) => reply)
      return JSON.stringify({
        name: command.name,
        method: command.method,
        forms: forms.length > 0 ? Object.fromEntries(forms) : undefined,
        reads: hasFlag(command, 'readonly') || (reading.length > 0 ? reading : undefined),
        readsAnyKey: (readers[0] && readers[0].keys?.length !== 1) || undefined,
        blocks: hasFlag(command, 'blocking') || undefined,
        reply: replies.map((reply) => /^(object|pairs)$|^keyed/.exec(reply ?? '')?.[0]).find(Boolean),
      })
    })
  const routings = table
    .map((command) => `'${command.name}': ${JSON.stringify(routing(command))}`)
    .filter((line) => !line.endsWith('{}'))
  return [
    "import type { TableEntry } from '../client/methods.js'",
    "import type { Routing } from '../routing/command.js'",
    '',
    `export const ROUTINGS: Readonly<Record<string, Routing>> = {\n  ${routings.join(',\n  ')},\n}`,
    '',
    `export const TABLE: readonly TableEntry[] = [\n  ${entries.join(',\n  ')},\n]`,
    '',
  ].join('\n')
}
