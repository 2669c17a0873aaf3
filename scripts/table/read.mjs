// Reads the command table, whose format src/commands/table/README.md describes.
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parse } from 'smol-toml'

/**
 * @typedef {object} Command
 * @property {string} name `object|encoding` for a subcommand
 * @property {string} group
 * @property {string} summary
 * @property {string} [part]
 * @property {string} [syntax]
 * @property {string} [reply] absent for a container of subcommands
 * @property {string[]} [reply_with]
 * @property {false} [method]
 * @property {string} [client]
 * @property {number} arity
 * @property {string} [scope]
 * @property {string} [flags]
 * @property {string} [tips]
 * @property {string} [traits]
 * @property {string[]} [keys]
 */

const SOURCE = fileURLToPath(new URL('../../src', import.meta.url))

/** @returns {string[]} the file of each group */
export function tableFiles() {
  const [server, data] = [join(SOURCE, 'commands/table'), join(SOURCE, 'datatypes')]
  return [
    ...readdirSync(server).map((name) => join(server, name)),
    ...readdirSync(data).map((name) => join(data, name, 'commands.toml')),
  ].filter((file) => file.endsWith('.toml') && existsSync(file))
}

/**
 * The commands in the order that build.rs gives them: an index is a command's number.
 * @returns {Command[]}
 */
export function readTable(files = tableFiles()) {
  /** @type {(command: Command) => string} */
  const sortKey = ({ name }) => `${Number(name.includes('|'))}${name}`
  return files
    .flatMap((file) => {
      const group = basename(basename(file) === 'commands.toml' ? dirname(file) : file, '.toml')
      const records = parse(readFileSync(file, 'utf8'))
      return Object.entries(records).map(
        ([name, record]) => /** @type {Command} */ ({ name, group, .../** @type {object} */ (record) }),
      )
    })
    .sort((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1))
}

/**
 * The entries of `reply_with`, the weakest first.
 * @param {Command} command
 * @returns {{ word: string, reply: string }[]}
 */
export function replyVariants(command) {
  return (command.reply_with ?? []).map((entry) => {
    const [word = '', reply = ''] = entry.split(': ')
    return { word, reply }
  })
}
