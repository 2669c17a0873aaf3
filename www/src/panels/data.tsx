import type { Minium } from 'minium'
import { useEffect, useEffectEvent, useState } from 'react'
import { dropped } from '../ui/dropped.ts'
import { breathe } from '../ui/hooks.ts'
import { count, counted, size } from '../ui/numbers.ts'
import { Button, Card, Confirm, DangerButton, Failure } from '../ui/parts.tsx'
import { useShared } from '../ui/shared.ts'
import { useWrite } from '../ui/writes.tsx'
import { useWorkspace, withConnection } from '../workspace.ts'

const SAMPLE_SIZES = [1000, 100_000, 1_000_000]
const SAMPLE_BATCH = 2000

interface Progress {
  share: number
  text: string
}

/** A job with a progress bar. It ends with the text that its work gives. */
function useJob() {
  const action = useWrite()
  const [progress, setProgress] = useState<Progress>()
  async function start(
    label: string,
    work: (db: Minium, report: (progress: Progress) => void) => Promise<string>,
  ): Promise<void> {
    if (action.isBusy) return
    const isDone = await action.run(label, async () =>
      setProgress({ share: 1, text: await withConnection((db) => work(db, setProgress)) }),
    )
    if (!isDone) setProgress(undefined)
  }
  const view = (
    <>
      {progress && <progress aria-label="Progress" value={progress.share} />}
      <p className="about" role="status" aria-busy={action.isBusy}>
        {progress?.text}
      </p>
      <Failure error={action.error} />
    </>
  )
  return { start, view, isBusy: action.isBusy }
}

function download(bytes: Uint8Array<ArrayBuffer>, name: string): void {
  const href = URL.createObjectURL(new Blob([bytes]))
  Object.assign(document.createElement('a'), { href, download: name }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}

export default function Data() {
  const { store, database } = useWorkspace()
  const place = store.url ? `at ${store.url}` : 'in this browser'
  const { file } = useShared(dropped)
  const [importing, exporting, filling] = [useJob(), useJob(), useJob()]
  const [replace, setReplace] = useState(false)
  /** A file that would replace the data, until the visitor has decided. */
  const [asked, setAsked] = useState<File>()

  const importFile = (file: File) =>
    importing.start(`Importing ${file.name}`, async (db, report) => {
      const { keys, commands } = await db.import(file, {
        replace,
        onProgress: ({ bytes, applied }) =>
          report({
            share: (bytes / (file.size || 1) + applied) / 2,
            text: applied > 0 ? 'Adding the keys…' : `Reading ${size(bytes)} of ${size(file.size)}…`,
          }),
      })
      const parts = [
        (keys > 0 || commands === 0) && counted(keys, 'key'),
        commands > 0 && counted(commands, 'command'),
      ]
      return `Imported ${parts.filter(Boolean).join(' and ')} from ${file.name}.`
    })

  function take(file: File | undefined): void {
    if (file) replace ? setAsked(file) : importFile(file)
  }

  const onDrop = useEffectEvent(take)
  // A file that is dropped during an import waits for its end.
  useEffect(() => {
    if (importing.isBusy || file !== dropped.get().file) return
    dropped.update({ file: undefined })
    onDrop(file)
  }, [file, importing.isBusy])

  const exportAll = () =>
    exporting.start('Exporting', async (db, report) => {
      report({ share: 0, text: 'Writing…' })
      const bytes = await db.export()
      download(bytes, 'dump.rdb')
      return `Wrote dump.rdb, ${size(bytes.length)}.`
    })

  const fill = (total: number) =>
    filling.start('Adding sample keys', async (db, report) => {
      for (let from = 0; from < total; from += SAMPLE_BATCH) {
        const numbers = Array.from(
          { length: Math.min(SAMPLE_BATCH, total - from) },
          (_, offset) => from + offset,
        )
        await db.mset(new Map(numbers.map((number) => [`sample:${number}`, `value ${number}`])))
        report({ share: from / total, text: `${count(from)} of ${count(total)}…` })
        await breathe()
      }
      return `Wrote ${counted(total, 'key')} in database ${database}.`
    })

  return (
    <>
      <Card
        title="Import"
        about="A dump.rdb from Redis or Valkey, an AOF, or a text file of commands. A damaged file changes nothing."
      >
        <label className="drop-zone">
          <strong>Drop a file anywhere on the page</strong>
          <span className="choose">or choose one</span>
          <input
            type="file"
            disabled={importing.isBusy}
            onChange={({ target }) => {
              take(target.files?.[0])
              // So that the same file can be chosen again.
              target.value = ''
            }}
          />
        </label>
        <label className="check">
          <input
            type="checkbox"
            checked={replace}
            onChange={({ target }) => {
              setReplace(target.checked)
              setAsked(undefined)
            }}
          />
          Replace the data that is here
        </label>
        {asked && (
          <Confirm
            question={`Delete all the data ${place}, in every database, and put ${asked.name} in its place?`}
            label="Replace the data"
            onConfirm={() => {
              setAsked(undefined)
              importFile(asked)
            }}
            onCancel={() => setAsked(undefined)}
          />
        )}
        {importing.view}
      </Card>
      <Card title="Export">
        <div className="row">
          <p className="about">All the data at one moment, as a file that Redis loads.</p>
          <Button className="primary" disabled={exporting.isBusy} onPress={exportAll}>
            Download dump.rdb
          </Button>
        </div>
        {exporting.view}
      </Card>
      <Card
        title="Fill or empty"
        about={`This changes the store ${place}. Sample keys go into database ${database}, and deleting empties every database.`}
      >
        <div className="row">
          {SAMPLE_SIZES.map((total) => (
            <Button key={total} disabled={filling.isBusy} onPress={() => fill(total)}>
              Add {count(total)} keys
            </Button>
          ))}
          <DangerButton
            label="Delete everything"
            onConfirm={() =>
              filling.start('Deleting everything', (db) =>
                db.flushall('ASYNC').then(() => 'The store is empty.'),
              )
            }
          />
        </div>
        {filling.view}
      </Card>
    </>
  )
}
