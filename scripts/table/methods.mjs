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
 * @param {Command[]} table
 * @returns {string} the source of pkg/src/generated/table.ts
 */
export function renderMethods(table) {
  const entries = table
    .filter(({ name }) => !name.includes('|'))
    .map((command) => {
      const family = table.filter(({ name }) => name.split('|')[0] === command.name)
      const reading = family
        .filter((member) => hasFlag(member, 'readonly'))
        .map(({ name }) => name.split('|')[1])
      const forms = family
        .map((member) => [member.name.split('|')[1] ?? '', objectForm(member)])
        .filter(([, form]) => form)
      const replies = [command, ...replyVariants(command)].map(({ reply }) => reply)
      return JSON.stringify({
        name: command.name,
        method: command.method,
        forms: forms.length > 0 ? Object.fromEntries(forms) : undefined,
        reads: hasFlag(command, 'readonly') || (reading.length > 0 ? reading : undefined),
        blocks: hasFlag(command, 'blocking') || undefined,
        reply: replies.map((reply) => /^(object|pairs)$|^keyed/.exec(reply ?? '')?.[0]).find(Boolean),
      })
    })
  return [
    "import type { TableEntry } from '../client/methods.js'",
    '',
    `export const TABLE: readonly TableEntry[] = [\n  ${entries.join(',\n  ')},\n]`,
    '',
  ].join('\n')
}
