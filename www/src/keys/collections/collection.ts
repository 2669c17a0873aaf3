// How a type that has rows is read and changed.
import type { Minium, Reader } from 'minium'
import type { ReactNode } from 'react'
import { breathe } from '../../ui/hooks.ts'
import { textOf } from '../../words.ts'
import { type Bytes, patternFor, tagOf } from '../bytes.ts'
import { type Change, taken } from '../editing/changes.ts'
import type { EntryField } from '../editing/entry-form.tsx'
import type { Entry } from '../entries.ts'

export interface Row {
  /** It stays with the row when others come and go. */
  id: string
  /** Its field, member, index or timestamp. */
  name: Bytes
  values: Bytes[]
  /** By this browser's clock. */
  expiresAt?: number | undefined
}

export interface Page {
  rows: Row[]
  hasMore: boolean
}

export interface Query {
  /** What a row must contain. */
  text: string
  /** Where to start, or empty for the first row. */
  from: string
  wanted: number
}

export interface Collection {
  nameTitle: string
  valueTitle?: string
  /** Its values are numbers or JSON. */
  isCode?: boolean
  /** The labels of the boxes for a query's `text` and `from`, if it takes them. */
  find?: string
  goTo?: string
  read(db: Minium, key: Bytes, query: Query): Promise<Page>
  fields: EntryField[]
  add(values: Bytes[]): Change
  edit?(row: Row, value: Bytes, page: Page): Change
  remove(row: Row, page: Page): Change
  /** One more column, whose button opens more about the row. */
  detail?: {
    title: string
    summary(row: Row): ReactNode
    render(row: Row, close: () => void): ReactNode
  }
}

export const rowOf = (name: Bytes, ...values: Bytes[]): Row => ({ id: tagOf(name), name, values })

export const inRowsOf = (width: number, flat: Bytes[]): Row[] =>
  Array.from({ length: flat.length / width }, (_, at) =>
    rowOf(flat[at * width], ...flat.slice(at * width + 1, (at + 1) * width)),
  )

/** How many rows to ask for at once. A search passes over most, and one more than wanted shows that there are more. */
export const stepOf = ({ text, wanted }: Query): number => (text ? 1000 : wanted + 1)

export const pageOf = (rows: Row[], wanted: number): Page => ({
  rows: rows.slice(0, wanted),
  hasMore: rows.length > wanted,
})

/** Takes steps until the page is full, or one gives no place to go on from. A row that comes twice counts once. */
export async function gather<Place>(
  start: Place,
  wanted: number,
  step: (place: Place) => Promise<[rows: Row[], next: Place | undefined]>,
  first?: Row,
): Promise<Page> {
  const rows = new Map(first && [[first.id, first]])
  let place: Place | undefined = start
  while (place !== undefined && rows.size <= wanted) {
    const [found, next]: [Row[], Place | undefined] = await step(place)
    for (const row of found) rows.set(row.id, row)
    place = next
    if (place !== undefined) await breathe()
  }
  return pageOf([...rows.values()], wanted)
}

/** With HSCAN or its like. `exact` is the row whose whole name was asked for, which comes first. */
export function scan(
  query: Query,
  width: number,
  step: (cursor: string, options: { match: string; count: number }) => Promise<[Bytes, Bytes[]]>,
  exact: Row | undefined,
): Promise<Page> {
  const options = { match: patternFor(query.text), count: stepOf(query) }
  return gather(
    '0',
    query.wanted,
    async (cursor) => {
      const [next, flat] = await step(cursor, options)
      return [inRowsOf(width, flat), textOf(next) === '0' ? undefined : textOf(next)]
    },
    exact,
  )
}

/** An index or a rank. As in Redis, a negative one counts from the end. */
export function positionOf(from: string, length: number): number {
  if (!/^(-?\d+)?$/.test(from)) throw new Error('Give a whole number. A negative one counts from the end.')
  return Number(from) < 0 ? Math.max(length + Number(from), 0) : Math.min(Number(from), length)
}

/** Adds with the entry's command, unless the name in its first field is in use. */
export function adding(
  { fields, command }: Entry,
  what?: string,
  has?: (read: Reader, key: Bytes, name: Bytes) => Promise<unknown>,
): Pick<Collection, 'fields' | 'add'> {
  return {
    fields,
    add: (values) => async (read, write, key) => {
      if (what && (await has?.(read, key, values[0]))) throw taken(what)
      write.call(...command(key, values))
    },
  }
}
