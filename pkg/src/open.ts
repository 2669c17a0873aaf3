import type { Minium, OpenOptions } from './api.js'
import { kindOf } from './client/arguments.js'
import { createClient } from './client/client.js'
import { type Instance, instantiate } from './engine/instance.js'
import { LocalConnection } from './engine/local-connection.js'
import { storageError } from './engine/storage.js'
import { Store } from './engine/store.js'
import { readOptions, type Settings } from './options.js'
import type { Platform } from './platform.js'

let ownModule: Promise<WebAssembly.Module> | undefined

export async function openOn(platform: Platform, options: OpenOptions = {}): Promise<Minium> {
  const settings = readOptions(options, platform.locationOption)
  const store = await openStore(platform, await loadEngine(platform, settings.wasm), settings)
  return createClient(LocalConnection.owning(store))
}

export async function loadEngine(platform: Platform, wasm?: OpenOptions['wasm']): Promise<Instance> {
  return instantiate(await compile(platform, wasm))
}

export async function openStore(platform: Platform, instance: Instance, settings: Settings): Promise<Store> {
  const { location, config, now, port } = settings
  const options = { ...platform.describe(), config, persistent: location !== undefined, port, dir: location }
  // Before storage is touched, so that a bad setting leaves nothing behind.
  instance.bindings.init(options, now, platform.cpuTime)
  if (location === undefined) return Store.start(instance, undefined)
  const storage = await platform.openStorage(location, instance.bindings).catch((error: unknown) => {
    throw storageError(error)
  })
  return Store.start(instance, storage)
}

async function compile(platform: Platform, wasm: OpenOptions['wasm']): Promise<WebAssembly.Module> {
  if (wasm === undefined) {
    ownModule ??= platform.ownWasm().then((bytes) => WebAssembly.compile(bytes))
    return ownModule.catch((error: unknown) => {
      ownModule = undefined
      throw error
    })
  }
  const kind = kindOf(wasm)
  if (kind === 'WebAssembly.Module') return wasm
  if (kind === 'String' || kind === 'URL')
    return WebAssembly.compile(await platform.readWasm(wasm as string | URL))
  if (kind === 'ArrayBuffer' || ArrayBuffer.isView(wasm)) return WebAssembly.compile(wasm as BufferSource)
  throw new TypeError('The option "wasm" must be a WebAssembly.Module, bytes or a URL')
}
