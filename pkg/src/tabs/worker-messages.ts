// What a tab and the worker that leads for it tell each other. Calls and replies take the tabs' own channels.
import type { Recipe } from '../engine/starting.js'
import type { PartName } from '../generated/parts.js'

/** An error loses its class and its name on the way. */
export interface Failure {
  name: string
  message: string
  cause?: { name: string; message: string; isFenced: boolean }
}

export type ToWorker =
  | [kind: 'lead', name: string, creates: boolean, recipe: Recipe]
  | [kind: 'module', part: string, moduleOrFailure: WebAssembly.Module | string]
  | [kind: 'close' | 'resign']

export type FromWorker =
  | [kind: 'module', part: 'core' | PartName]
  | [kind: 'state', id: number, hasServed: boolean]
  | [kind: 'ended', failure: Failure | undefined]
