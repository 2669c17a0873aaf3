// A file can be dropped anywhere on the page, before the panel that imports it has loaded.
import { useEffect, useEffectEvent } from 'react'
import { Shared } from './shared.ts'

/** The file stays here until it is taken. */
export const dropped = new Shared<{ file: File | undefined }>({ file: undefined })

export function useFileDrops(onDrop: () => void): void {
  const handle = useEffectEvent((event: DragEvent) => {
    if (!event.dataTransfer?.types.includes('Files')) return
    event.preventDefault()
    if (event.type !== 'drop') return
    dropped.update({ file: event.dataTransfer.files[0] })
    onDrop()
  })
  useEffect(() => {
    const listening = new AbortController()
    for (const type of ['dragover', 'drop'] as const)
      addEventListener(type, (event) => handle(event), listening)
    return () => listening.abort()
  }, [])
}
