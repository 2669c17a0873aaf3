// Parts of the views that describe a value more than they list it.
import type { Minium, Reader, Reply } from 'minium'
import type { Bytes } from '../bytes.ts'

/** The reply of an INFO command, by the names in it. */
export async function infoOf(
  db: Minium | Reader,
  command: string,
  key: Bytes,
): Promise<Record<string, Reply>> {
  const flat = (await db.call(command, key)) as Reply[]
  return Object.fromEntries(flat.flatMap((name, at) => (at % 2 === 0 ? [[name, flat[at + 1]]] : [])))
}

/** With no more digits than an estimate deserves. */
export const rounded = (value: number): string =>
  Number.isInteger(value)
    ? value.toLocaleString('en')
    : value.toLocaleString('en', { maximumSignificantDigits: 6 })

export function Figures({ of }: { of: Record<string, Reply | undefined> }) {
  return (
    <dl className="key-figures">
      {Object.entries(of).map(
        ([name, value]) =>
          (value ?? '') !== '' && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{typeof value === 'number' ? rounded(value) : String(value)}</dd>
            </div>
          ),
      )}
    </dl>
  )
}

export interface Bar {
  name: string
  value: number
}

export function Bars({ label, bars }: { label: string; bars: Bar[] }) {
  const least = bars.reduce((least, { value }) => Math.min(least, value), 0)
  const most = bars.reduce((most, { value }) => Math.max(most, value), least)
  return (
    <ol className="key-bars" aria-label={label}>
      {bars.map(({ name, value }, at) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: names that are cut short may repeat
        <li key={at}>
          <code>{name}</code>
          <span className="length" style={{ width: `${((value - least) / (most - least || 1)) * 100}%` }} />
          <code>{rounded(value)}</code>
        </li>
      ))}
    </ol>
  )
}
