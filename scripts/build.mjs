// npm run build: makes pkg/dist. MINIUM_PROFILE=quick trades the engine's speed for a short build.
import { installNpmPackages } from './lib/install.mjs'

installNpmPackages()
// Imported only now, because they need those packages.
const { buildEngine } = await import('./build/engine.mjs')
const { generateSources } = await import('./build/sources.mjs')
const { buildBundles, buildDeclarations } = await import('./build/package.mjs')

await buildEngine(process.env.MINIUM_PROFILE || 'release')
generateSources()
await buildBundles()
await buildDeclarations()
