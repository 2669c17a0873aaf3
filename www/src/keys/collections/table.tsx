import { useState } from 'react'
import { CloseButton, Failure } from '../../ui/parts.tsx'
import { preview } from '../../words.ts'
import { useApply } from '../editing/changes.ts'
import { CellEditor } from '../editing/editor.tsx'
import { AddForm } from '../editing/entry-form.tsx'
import { Whole } from '../editing/viewer.tsx'
import { useValue } from '../open-key.ts'
import type { Collection, Page, Row } from './collection.ts'
import { FEW, useFinder } from './finder.tsx'

function TableRow({ collection, row, page }: { collection: Collection; row: Row; page: Page }) {
  const { nameTitle, valueTitle, isCode, edit, remove, detail } = collection
  const apply = useApply()
  const [isOpen, setOpen] = useState(false)
  const name = preview(row.name, 40)
  const label = `${valueTitle} of ${name}`
  return (
    <>
      <tr>
        <td>
          <Whole label={nameTitle} value={row.name} />
        </td>
        {valueTitle && (
          <td className={edit ? 'value' : 'value words'}>
            {edit ? (
              <CellEditor
                {...{ label, isCode }}
                place={`row ${row.id}`}
                value={row.values[0]}
                save={(value) => edit(row, value, page)}
              />
            ) : (
              // biome-ignore lint/suspicious/noArrayIndexKey: these values never change
              row.values.map((value, at) => <Whole key={at} {...{ label, value }} />)
            )}
          </td>
        )}
        {detail && (
          <td className="brief">
            <button type="button" className="quiet" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
              <span className="unseen">
                {detail.title} of {name}:{' '}
              </span>
              {detail.summary(row)}
            </button>
          </td>
        )}
        <td>
          <CloseButton
            label={`Remove ${name}`}
            onClick={() => apply(`Removing ${name} from`, remove(row, page))}
          />
        </td>
      </tr>
      {isOpen && (
        <tr className="detail">
          <td colSpan={4}>{detail?.render(row, () => setOpen(false))}</td>
        </tr>
      )}
    </>
  )
}

interface Props {
  collection: Collection
  /** Even a few rows get the boxes that search them. */
  isSearchedAlways?: boolean
}

export function Table({ collection, isSearchedAlways }: Props) {
  const { nameTitle, valueTitle, detail, read, fields, add } = collection
  const { query, isUsed, showMore, boxes } = useFinder(collection)
  const { text, from, wanted } = query
  // A search may walk the whole value after each change.
  const throttle = text ? 500 : 100
  const {
    data: page,
    error,
    isLoading,
  } = useValue((db, key) => read(db, key, query), [text, from, wanted], throttle)

  return (
    <>
      {(isSearchedAlways || isUsed || (page && page.rows.length > FEW)) && boxes}
      <Failure error={error} />
      {page && (
        <div key={`${from} ${text}`} className="rows" aria-busy={isLoading}>
          <table>
            <thead>
              <tr>
                <th>{nameTitle}</th>
                {valueTitle && <th>{valueTitle}</th>}
                {detail && <th>{detail.title}</th>}
                <td />
              </tr>
            </thead>
            <tbody>
              {page.rows.map((row) => (
                <TableRow key={row.id} {...{ collection, row, page }} />
              ))}
            </tbody>
          </table>
          {page.rows.length === 0 && !isLoading && (
            <p className="about">{isUsed ? 'Nothing was found.' : 'It is empty.'}</p>
          )}
          {page.hasMore && (
            <button type="button" onClick={showMore}>
              Show more
            </button>
          )}
        </div>
      )}
      <AddForm {...{ fields, add }} />
    </>
  )
}
