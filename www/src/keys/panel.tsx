import { useWorkspace } from '../workspace.ts'
import { Keys } from './keys.tsx'

export default function KeysPanel({ isShown }: { isShown: boolean }) {
  const { store, database, setDatabase, selected, select } = useWorkspace()
  const root = isShown ? store.db : undefined
  return <Keys {...{ root, database, selected }} onDatabase={setDatabase} onSelect={select} />
}
