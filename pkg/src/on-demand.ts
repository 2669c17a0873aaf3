import { LoadError } from './errors.js'

/** Chromium's and Firefox's message for a module that they could not fetch. */
const FAILED_URL = /dynamically imported module: (https?:\S+)/

/**
 * Gives a function that loads a module at its first call, and after a failure at the next. Write the argument as
 * `() => import('./file.js')`, which the build makes a plain import in the bundles that are one file.
 *
 * Some browsers remember that a URL has failed, and never fetch it again. They are then asked for the same file under
 * another query. That does not reach the file's own imports, so a module may share code only with what is loaded
 * before it, and not with another that loads on demand.
 */
export function onDemand<Module>(load: () => Promise<Module>): () => Promise<Module> {
  let loading: Promise<Module> | undefined
  let failures = 0
  const loadUnderNewUrl = (error: Error): Promise<Module> => {
    const failed = FAILED_URL.exec(error.message)?.[1]
    if (failures === 0 || !failed) throw error
    const url = new URL(failed)
    url.searchParams.set('retry', `${failures}`)
    return import(/* @vite-ignore */ /* webpackIgnore: true */ url.href)
  }
  return () => {
    loading ??= load()
      .catch(loadUnderNewUrl)
      .catch((cause: Error) => {
        loading = undefined
        failures++
        throw new LoadError(`A part of Minium could not be loaded: ${cause.message}`, { cause })
      })
    return loading
  }
}
