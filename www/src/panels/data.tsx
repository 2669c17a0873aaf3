import { useEffect, useEffectEvent, useState } from 'react'
import { dropped } from '../ui/dropped.ts'
import { breathe, useAction } from '../ui/hooks.ts'
import { count, counted, size } from '../ui/numbers.ts'
import { Card, DangerButton, Failure } from '../ui/parts.tsx'
import { useShared } from '../ui/shared.ts'
import { useWorkspace } from '../workspace.ts'

const SAMPLE_SIZES = [1000, 100_000, 1_000_000]
const SAMPLE_BATCH = 2000

interface Progress {
  share: number
  text: string
}

/** A job with a progress bar. It ends with the text that its work gives. */
function useJob() {
  const action = useAction()
  const [progress, setProgress] = useState<Progress>()
  async function start(work: (report: (progress: Progress) => void) => Promise<string>): Promise<void> {
    if (action.isBusy) return
    const isDone = await action.run(async () => setProgress({ share: 1, text: await work(setProgress) }))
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
  const { db, url } = useWorkspace().store
  const { file } = useShared(dropped)
  const [importing, exporting, filling] = [useJob(), useJob(), useJob()]
  const [replace, setReplace] = useState(false)

  const importFile = (file: File | undefined) =>
    file &&
    importing.start(async (report) => {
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

  const onDrop = useEffectEvent(importFile)
  // A file that is dropped during an import waits for its end.
  useEffect(() => {
    if (importing.isBusy || file !== dropped.get().file) return
    dropped.update({ file: undefined })
    onDrop(file)
  }, [file, importing.isBusy])

  const exportAll = () =>
    exporting.start(async (report) => {
      report({ share: 0, text: 'Writing…' })
      const bytes = await db.export()
      download(bytes, 'dump.rdb')
      return `Wrote dump.rdb, ${size(bytes.length)}.`
    })

  const fill = (total: number) =>
    filling.start(async (report) => {
      for (let from = 0; from < total; from += SAMPLE_BATCH) {
        const numbers = Array.from(
          { length: Math.min(SAMPLE_BATCH, total - from) },
          (_, offset) => from + offset,
        )
        await db.mset(new Map(numbers.map((number) => [`sample:${number}`, `value ${number}`])))
        report({ share: from / total, text: `${count(from)} of ${count(total)}…` })
        await breathe()
      }
      return `Wrote ${counted(total, 'key')}.`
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
              importFile(target.files?.[0])
              // So that the same file can be chosen again.
              target.value = ''
            }}
          />
        </label>
        <label className="check">
          <input type="checkbox" checked={replace} onChange={({ target }) => setReplace(target.checked)} />
          Replace the data that is here
        </label>
        {importing.view}
      </Card>
      <Card title="Export">
        <div className="row">
          <p className="about">All the data at one moment, as a file that Redis loads.</p>
          <button type="button" className="primary" disabled={exporting.isBusy} onClick={exportAll}>
            Download dump.rdb
          </button>
        </div>
        {exporting.view}
      </Card>
      <Card title="Fill or empty" about={`This changes the store ${url ? `at ${url}` : 'in this browser'}.`}>
        <div className="row">
          {SAMPLE_SIZES.map((total) => (
            <button key={total} type="button" disabled={filling.isBusy} onClick={() => fill(total)}>
              Add {count(total)} keys
            </button>
          ))}
          <DangerButton
            label="Delete everything"
            onConfirm={() => filling.start(() => db.flushall('ASYNC').then(() => 'The store is empty.'))}
          />
        </div>
        {filling.view}
      </Card>
    </>
  )
}
