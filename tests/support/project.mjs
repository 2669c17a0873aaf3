// Empty projects outside the checkout, as a user of the package would have.
import { execFileSync, spawnSync } from 'node:child_process'
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { scratchDir } from '../../scripts/lib/servers.mjs'
import { root } from '../../scripts/lib/system.mjs'

/** Without the settings that `npm test` passes down, which describe the checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle)_|npm_config_local_prefix|NODE_TEST)/.test(name),
  ),
)

export const outputIn = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim()

/** Returns the folder of a new project that has run `npm install` with these arguments. */
export const projectWith = (...installArgs) => makeProject(scratchDir(), installArgs)

function makeProject(project, installArgs) {
  writeFileSync(join(project, 'package.json'), '{ "private": true }')
  outputIn(project, 'npm', 'install', '--no-audit', ...installArgs)
  return project
}

/** Packs what is already built. */
export function projectWithTarball(folder = scratchDir()) {
  const destination = scratchDir()
  outputIn(root, 'npm', 'pack', '--ignore-scripts', '--pack-destination', destination)
  return makeProject(folder, [join(destination, readdirSync(destination)[0])])
}

/**
 * A project with the tarball, and with these of the checkout's own dependencies beside it. `load` imports as a module
 * of that project does.
 */
export async function installedWith(...libraries) {
  const folder = projectWithTarball()
  for (const library of libraries) {
    const link = join(folder, 'node_modules', library)
    mkdirSync(dirname(link), { recursive: true })
    symlinkSync(join(root, 'node_modules', library), link)
  }
  const loader = join(folder, 'load.mjs')
  writeFileSync(loader, 'export const load = (specifier) => import(specifier)\n')
  const { load } = await import(pathToFileURL(loader))
  return { folder, load }
}

/** What a TypeScript says of tests/types/app.mts in a project. */
export function typeErrorsIn(cwd, node, tsc) {
  cpSync(join(root, 'tests/types/app.mts'), join(cwd, 'types.mts'))
  const flags = ['--strict', '--noEmit', '--module', 'nodenext', '--target', 'es2022', 'types.mts']
  const { stdout, stderr } = spawnSync(node, [tsc, ...flags], { cwd, env, encoding: 'utf8' })
  return stdout + stderr
}
