import { useMemo, useState } from 'react'
import { counted, size } from '../../../ui/numbers.ts'
import { Button, CloseButton, Failure } from '../../../ui/parts.tsx'
import { bytesOf, preview } from '../../../words.ts'
import { tagOf } from '../../bytes.ts'
import { PAGE, useFinder } from '../../collections/finder.tsx'
import { useApply } from '../../editing/changes.ts'
import { CellEditor, LargeEditor } from '../../editing/editor.tsx'
import { AddForm } from '../../editing/entry-form.tsx'
import { JSON_VALUE } from '../../entries.ts'
import { useValue } from '../../open-key.ts'
import { add, remove, replace, type Spot, spotOf } from './edits.ts'
import { isContainer, type Node, readChildren, readNode, textAt } from './nodes.ts'

const ICONS = {
  open: 'M10 7l5 5-5 5',
  add: 'M12 6v12M6 12h12',
  remove: 'M7 7l10 10M17 7 7 17',
  edit: 'M5 19l1-4L16 5l3 3L9 18z',
}

/** The path as people write it, for labels. */
const titleOf = ({ path }: Node): string => preview(bytesOf(path.replace(/\["(\w+)"\]/g, '.$1')), 80)

function Icon({ name }: { name: keyof typeof ICONS }) {
  return (
    <svg viewBox="0 0 24 24" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  )
}

function TextOfNode({ spot, text, Editor }: { spot: Spot; text: string; Editor: typeof CellEditor }) {
  const { node, witnesses } = spot
  const value = useMemo(() => bytesOf(text), [text])
  return (
    <Editor
      // In an array, a draft does not pass to another value that takes its position.
      place={`json ${node.path} ${witnesses.length > 0 ? tagOf(value) : ''}`}
      label={`Value of ${titleOf(node)}`}
      value={value}
      isCode
      save={(typed) => replace(spot, text, typed)}
    />
  )
}

/** A container or a long string, which is read whole only on request. */
function WholeNode({ spot }: { spot: Spot }) {
  const { data, error } = useValue((db, key) => textAt(db, key, spot.node.path, true), [], 500)
  return (
    <>
      <Failure error={error} />
      {data && <TextOfNode spot={spot} text={data} Editor={LargeEditor} />}
    </>
  )
}

function Children({ spot }: { spot: Spot }) {
  const { node } = spot
  const { query, isUsed, showMore, boxes } = useFinder(
    node.type === 'array'
      ? { goTo: `Go to index in ${titleOf(node)}` }
      : { find: `Find a member of ${titleOf(node)}` },
  )
  const { data, error } = useValue(
    (db, key) => readChildren(db, key, node, query),
    [query.text, query.from, query.wanted],
    // Each change to an object reads all its names again.
    node.type === 'object' && node.size > 10_000 ? 2000 : 200,
  )
  return (
    <>
      {(isUsed || node.size > PAGE / 4) && boxes}
      <Failure error={error} />
      <ul>
        {data?.children.map((child, at) => (
          <Branch
            key={`${child.name} ${isContainer(child) && child.type}`}
            spot={spotOf(spot, data.children, at)}
          />
        ))}
      </ul>
      {isUsed && data?.children.length === 0 && <p className="about">Nothing was found.</p>}
      {data?.hasMore && (
        <button type="button" onClick={showMore}>
          Show more
        </button>
      )}
    </>
  )
}

function Branch({ spot }: { spot: Spot }) {
  const { node, parent } = spot
  const apply = useApply()
  const [isOpen, setOpen] = useState(!parent)
  const [form, setForm] = useState<'add' | 'edit' | 'remove'>()
  const title = titleOf(node)
  const isObject = node.type === 'object'
  const name = (
    <code className={typeof node.name === 'number' ? 'name index' : 'name'}>
      {preview(bytesOf(`${node.name}`))}
    </code>
  )
  const toggle = (which: typeof form) => ({
    'aria-expanded': form === which,
    onClick: () => setForm(form === which ? undefined : which),
  })

  function removeNode(): Promise<unknown> {
    setForm(undefined)
    return apply(`Removing ${title} from`, remove(spot))
  }

  if (node.type === 'unreachable')
    return (
      <li className="node">
        {name} <span className="about">This name is too long for a path. Edit its parent as text.</span>
      </li>
    )

  return (
    <li>
      <div className="node" data-type={node.type}>
        {isContainer(node) ? (
          <button type="button" className="fold" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            <Icon name="open" />
            {name} <small>{counted(node.size, isObject ? 'member' : 'element')}</small>{' '}
            {!isOpen && <code className="hint">{node.hint}</code>}
          </button>
        ) : (
          <>
            {name}
            {node.text === undefined ? (
              <small>A string of {size(node.size)}</small>
            ) : (
              <div className="scalar">
                <TextOfNode spot={spot} text={node.text} Editor={CellEditor} />
              </div>
            )}
          </>
        )}
        {isContainer(node) && (
          <button
            type="button"
            className="icon"
            aria-label={`Add to ${title}`}
            title="Add"
            {...toggle('add')}
          >
            <Icon name="add" />
          </button>
        )}
        {node.text === undefined && (
          <button
            type="button"
            className="icon"
            aria-label={`Edit ${title} as text`}
            title="Edit as text"
            {...toggle('edit')}
          >
            <Icon name="edit" />
          </button>
        )}
        {parent &&
          (isContainer(node) && node.size > 0 ? (
            <button type="button" className="icon" aria-label={`Remove ${title}`} {...toggle('remove')}>
              <Icon name="remove" />
            </button>
          ) : (
            <CloseButton label={`Remove ${title}`} onClick={removeNode} />
          ))}
      </div>
      <div className="inside">
        {form === 'remove' && (
          <div className="row">
            <p className="about">All that is in it goes too.</p>
            <Button className="danger" onPress={removeNode}>
              Really remove?
            </Button>
          </div>
        )}
        {form === 'add' && (
          <AddForm
            name={`add ${node.path}`}
            fields={isObject ? [{ label: 'Name', isCode: true, isOptional: true }, JSON_VALUE] : [JSON_VALUE]}
            add={(values) => add(spot, values)}
            onAdded={() => setOpen(true)}
          />
        )}
        {form === 'edit' && node.text === undefined ? (
          <WholeNode spot={spot} />
        ) : (
          isOpen && isContainer(node) && <Children spot={spot} />
        )}
      </div>
    </li>
  )
}

export default function JsonView() {
  const { data: node, error } = useValue((db, key) => readNode(db, key, '$', '$'))
  return (
    <>
      <Failure error={error} />
      {node && node.type !== 'none' && (
        <ul className="rows json-tree">
          <Branch
            key={`${isContainer(node) && node.type}`}
            spot={{ node, parent: undefined, witnesses: [] }}
          />
        </ul>
      )}
    </>
  )
}
