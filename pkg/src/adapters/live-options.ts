import type { LiveOptions } from '../api.js'

export interface UseLiveOptions extends Pick<LiveOptions, 'throttle'> {
  /** When `deps` change, show the old `data` until the new has come. */
  keepPrevious?: boolean | undefined
}
