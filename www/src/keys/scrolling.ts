import { type UIEvent, useEffectEvent, useLayoutEffect, useRef, useState } from 'react'

export const ROW_HEIGHT = 36
/** Rows beyond each edge, so that scrolling shows no gap. */
const MARGIN = 8
/** Browsers cut a taller element short, or place its rows inexactly. */
const TALLEST = 8_000_000

/** Which of many rows to draw, and where. In a list that would be too tall, a pixel of scrolling stands for more. */
export function useScrolling(rows: number) {
  const view = useRef<HTMLDivElement>(null)
  // `offset` is what `top` would be if the list had its full height.
  const [{ top, offset }, setPosition] = useState({ top: 0, offset: 0 })
  const height = Math.min(rows * ROW_HEIGHT, TALLEST)
  const scaleOf = ({ clientHeight }: HTMLElement): number =>
    height < TALLEST ? 1 : (rows * ROW_HEIGHT - clientHeight) / (height - clientHeight)

  const keepPlace = useEffectEvent(() => {
    const element = view.current as HTMLElement
    const wanted = offset / scaleOf(element)
    if (Math.abs(wanted - top) > 1) element.scrollTo(0, wanted)
  })
  // biome-ignore lint/correctness/useExhaustiveDependencies: the scale changes with the number of rows
  useLayoutEffect(() => keepPlace(), [rows])

  const first = Math.max(Math.min(Math.floor(offset / ROW_HEIGHT), rows - 1) - MARGIN, 0)
  return {
    view,
    height,
    first,
    end: first + Math.ceil(innerHeight / ROW_HEIGHT) + 2 * MARGIN,
    firstTop: first * ROW_HEIGHT - offset + top,
    onScroll({ currentTarget: element }: UIEvent<HTMLElement>): void {
      setPosition({ top: element.scrollTop, offset: element.scrollTop * scaleOf(element) })
    },
    reveal(row: number): void {
      const element = view.current as HTMLElement
      const scale = scaleOf(element)
      const highest = Math.floor((row * ROW_HEIGHT) / scale)
      const lowest = Math.ceil(((row + 1) * ROW_HEIGHT - element.clientHeight) / scale)
      element.scrollTo(0, Math.min(highest, Math.max(element.scrollTop, lowest)))
    },
  }
}
