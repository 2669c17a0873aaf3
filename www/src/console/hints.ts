// Help while typing.
import { type Command, commands, findCommand, GROUPS, usage } from './table.ts'

export interface Hint {
  /** The part of the syntax that has been typed, and what is still to come. */
  typed: string
  ahead: string
  summary: string
  /** What the word that is being typed could become. */
  choices: string[]
}

const MAX_CANDIDATES = 12

/** Each word with its quotes, which may be unclosed. The last is the one being typed, and may be empty. */
const wordsOf = (line: string): string[] =>
  `${line}\0`.match(/(?:[^ \t"']|"(?:\\.|[^"\\])*"?|'[^']*'?)+/g)?.map((word) => word.replace('\0', '')) ?? []

/** The arguments that always come first, one word each. */
const leadingOf = ({ syntax }: Command): string[] =>
  /^(?:[a-z][\w-]*(?: |$))*/.exec(syntax)?.[0].match(/\S+/g) ?? []

/** What the last word could become: a command, a subcommand or an option. */
function candidates(words: string[]): string[] {
  if (words.length > 1 && words[0].toUpperCase() === 'HELP') return topics(words.slice(1))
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

function topics(words: string[]): string[] {
  const typed = words[0].toLowerCase()
  if (!typed.startsWith('@')) return findCommand(words.slice(0, -1)) ? [] : candidates(words)
  return words.length > 1 ? [] : GROUPS.map((group) => `@${group}`).filter((name) => name.startsWith(typed))
}

export function hintFor(line: string): Hint {
  const words = wordsOf(line)
  const command = findCommand(words)
  const names = line.trim() ? candidates(words) : []
  const choices = names.slice(0, MAX_CANDIDATES)
  if (command) {
    const name = command.name.split(' ')
    const done = Math.min(Math.max(words.length - 1 - name.length, 0), leadingOf(command).length)
    const parts = usage(command).split(' ')
    const [typed, ahead] = [parts.slice(0, name.length + done), parts.slice(name.length + done)]
    return { typed: typed.join(' '), ahead: ahead.join(' '), summary: command.summary, choices }
  }
  const more = names.length > MAX_CANDIDATES ? ' …' : ''
  return { typed: '', ahead: choices.join(' · ') + more, summary: '', choices }
}

/** The line with another word in the place of the one that is being typed. */
export function withLastWord(line: string, word: string): string {
  return line.slice(0, line.length - (wordsOf(line).at(-1) as string).length) + word
}

/** The line, extended as far as all candidates agree. A word that is whole already is ended with a space. */
export function complete(line: string): string {
  const words = wordsOf(line)
  const typed = words.at(-1) as string
  const names = candidates(words).map((name) => `${name} `)
  let shared = names[0] ?? ''
  while (!names.every((name) => name.startsWith(shared))) shared = shared.slice(0, -1)
  shared = names.find((name) => name === `${typed.toUpperCase()} `) ?? shared
  return typed && shared.length > typed.length ? withLastWord(line, shared) : line
}
