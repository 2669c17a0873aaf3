// Reads a tree of source files for the checks of imports.
import { readdirSync, readFileSync } from 'node:fs'
import { join, sep } from 'node:path'

/** @typedef {Map<string, string>} Sources the text of each file, by its path within the tree */

/** @type {(folder: string, extension: string) => Sources} */
export function readSources(folder, extension) {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((path) =>
    path.endsWith(extension),
  )
  return new Map(
    paths.sort().map((path) => [path.replaceAll(sep, '/'), readFileSync(join(folder, path), 'utf8')]),
  )
}
