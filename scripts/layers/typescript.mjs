// Finds cycles of imports between the folders of pkg/src. Imports of types and dynamic imports count too.
import { posix } from 'node:path'
import ts from 'typescript'

/** @import { Sources } from './sources.mjs' */

/**
 * A file that lies in no folder stands for itself.
 * @type {(path: string) => string}
 */
const folderOf = (path) => path.replace(/\/.*/, '/').replace(/(\.d)?\.[jt]s$/, '')

/**
 * The build writes the files in `generated/` for the modules that import them, and gives them those modules' types.
 * @type {(path: string, source: string) => string}
 */
const withoutOwnersTypes = (path, source) =>
  path.startsWith('generated/') ? source.replace(/^import type .*$/gm, '') : source

/**
 * For each folder, the folders that it imports, each with one import that shows it.
 * @type {(sources: Sources) => Map<string, Map<string, string>>}
 */
function importsByFolder(sources) {
  const graph = new Map()
  for (const [path, source] of sources) {
    const own = folderOf(path)
    if (!graph.has(own)) graph.set(own, new Map())
    for (const { fileName } of ts.preProcessFile(withoutOwnersTypes(path, source)).importedFiles) {
      const target = posix.join(posix.dirname(path), fileName)
      if (fileName.startsWith('.') && folderOf(target) !== own)
        graph.get(own).set(folderOf(target), `${path} imports ${target}`)
    }
  }
  return graph
}

/**
 * @param {Sources} sources the files in `pkg/src`
 * @returns {string[]} a sentence for each cycle that a depth-first search meets
 */
export function findFolderCycles(sources) {
  const graph = importsByFolder(sources)
  /** @type {string[]} */
  const faults = []
  const finished = new Set()
  /** @type {(folder: string, trail: { from: string, example: string }[]) => void} */
  const visit = (folder, trail) => {
    const start = trail.findIndex(({ from }) => from === folder)
    if (start >= 0) {
      const examples = trail.slice(start).map(({ example }) => example)
      faults.push(`pkg/src has a cycle: ${examples.join(', ')}`)
    } else if (!finished.has(folder)) {
      for (const [target, example] of graph.get(folder) ?? [])
        visit(target, [...trail, { from: folder, example }])
      finished.add(folder)
    }
  }
  for (const folder of graph.keys()) visit(folder, [])
  return faults
}
