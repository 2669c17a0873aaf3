// npm run build: makes pkg/dist. MINIUM_PROFILE=quick trades the engine's speed for a short build.
import { installNpmPackages } from './lib/install.mjs'

installNpmPackages()
// Imported only now, because they need those packages.
const { buildEngine } = await import('./build/engine.mjs')
const { buildWasm } = await import('./build/wasm.mjs')
const { generateSources } = await import('./build/sources.mjs')
const { buildBundles, buildDeclarations, updateManifest } = await import('./build/package.mjs')
const { buildPlayground } = await import('./build/playground.mjs')

const profile = process.env.MINIUM_PROFILE || 'release'

generateSources()
await buildEngine(profile)
await buildWasm(profile)
await buildBundles()
await buildDeclarations()
updateManifest()
await buildPlayground()
