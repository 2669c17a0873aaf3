// npm run build: makes pkg/dist. MINIUM_PROFILE=quick trades the engine's speed for a short build, and leaves
// minium/lite out unless MINIUM_LITE is set.
import { installNpmPackages } from './lib/install.mjs'

installNpmPackages()
// Imported only now, because they need those packages.
const { buildEngine } = await import('./build/engine.mjs')
const { generateSources } = await import('./build/sources.mjs')
const { buildBundles, buildDeclarations, updateManifest } = await import('./build/package.mjs')
const { buildPlayground } = await import('./build/playground.mjs')

const profile = process.env.MINIUM_PROFILE || 'release'
/** @type {import('./build/entries.mjs').EngineName[]} */
const engines = profile === 'release' || process.env.MINIUM_LITE ? ['minium', 'lite'] : ['minium']

generateSources()
for (const engine of engines) {
  await buildEngine(engine, profile)
  await buildBundles(engine)
}
await buildDeclarations()
updateManifest()
await buildPlayground()
