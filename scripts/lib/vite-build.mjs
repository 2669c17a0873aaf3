// Builds a small app as a user would: with Vite, and no configuration.
import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { scratchDir } from './servers.mjs'
import { root } from './system.mjs'

export const VITE = join(root, 'node_modules/vite/bin/vite.js')

const PAGE = '<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">'

/**
 * @param {string} main the page's script, which may import the files beside it
 * @param {Record<string, string>} packages the folder of each package that it imports
 * @returns {string} the folder of the built site
 */
export function buildWithVite(main, packages = { minium: root }) {
  const project = scratchDir()
  cpSync(dirname(main), join(project, 'src'), { recursive: true })
  const script = `<script type="module" src="./src${main.slice(dirname(main).length)}"></script>`
  writeFileSync(join(project, 'index.html'), PAGE + script)
  for (const [name, folder] of Object.entries(packages)) {
    const link = join(project, 'node_modules', name)
    mkdirSync(dirname(link), { recursive: true })
    symlinkSync(resolve(folder), link)
  }
  execFileSync(process.execPath, [VITE, 'build'], { cwd: project, stdio: 'pipe' })
  return join(project, 'dist')
}
