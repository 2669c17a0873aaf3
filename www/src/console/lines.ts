// As in redis-cli, each line is one command, and no quote reaches into the next.
import { splitWords } from '../words.ts'

const MAX_NAMED_LINES = 5

const linesIn = (text: string): string[] => text.split(/\r\n?|\n/)

export const isComment = (line: string): boolean => /^[ \t]*#/.test(line)

export const commandsIn = (text: string): string[] =>
  linesIn(text).filter((line) => !isComment(line) && splitWords(line)?.length !== 0)

/**
 * Why none of several lines may run. An open quote may be meant to take in the lines after it, and they must not run
 * as commands.
 */
export function faultIn(text: string): string | undefined {
  if (commandsIn(text).length < 2) return undefined
  const numbers = linesIn(text).flatMap((line, at) => (isComment(line) || splitWords(line) ? [] : [at + 1]))
  if (numbers.length === 0) return undefined
  const named =
    numbers.slice(0, MAX_NAMED_LINES).join(', ') + (numbers.length > MAX_NAMED_LINES ? ' and others' : '')
  return `Invalid argument(s): check the quotes in ${numbers.length > 1 ? 'lines' : 'line'} ${named}. No line has run.`
}
