// What the header says about the store, and what the visitor can do about it.
import type { ReactNode } from 'react'
import type { Condition } from './health.ts'
import { presence } from './presence.ts'
import { endScript, fateOfWrites } from './scripts.ts'
import type { Store } from './stores.ts'
import { useAction } from './ui/hooks.ts'
import { Button, CloseButton } from './ui/parts.tsx'
import { useShared } from './ui/shared.ts'
import { reopenLocal, useWorkspace, workspace } from './workspace.ts'

const hostOf = (address = ''): string => (address.includes('://') ? new URL(address).host : address)

function describe({ kind, url }: Store, { health, replica }: Condition): [text: string, isWell: boolean] {
  const host = hostOf(url)
  if (health === 'closed') return [host ? `Disconnected from ${host}` : 'The store has closed', false]
  if (health === 'down') return [host ? `Reconnecting to ${host}` : 'The store is failing', false]
  if (health === 'busy') return ['Busy with a script', false]
  if (health === 'slow') return [`Waiting for ${host || 'the store'}`, false]
  if (replica) {
    const isLinked = replica.link === 'connected'
    const role = host ? `Connected to ${host}, a replica` : `Replica of ${hostOf(replica.primary)}`
    return [isLinked ? role : `${role}, ${replica.link === 'syncing' ? 'loading' : 'out of date'}`, isLinked]
  }
  if (host) return [`Connected to ${host}`, true]
  return kind === 'browser' ? ['Saved in this browser', true] : ['In memory only', false]
}

export function Status() {
  const { store, ...condition } = useWorkspace()
  const { tabs } = useShared(presence)
  const [status, isWell] = describe(store, condition)
  const role = tabs.find(({ isThis }) => isThis)?.isLeader ? 'leads' : 'follows'
  return (
    <p id="status" className={isWell ? 'pill good' : 'pill warn'} role="status">
      <span>
        {status}
        {store.kind === 'browser' && isWell && tabs.length > 1 && ` · ${tabs.length} tabs, this one ${role}`}
      </span>
    </p>
  )
}

function Notice({ text, children }: { text: string; children?: ReactNode }) {
  return (
    <div className="notice row">
      <p role="alert">{text}</p>
      {children}
    </div>
  )
}

function Remedy({ text, label, onPress }: { text: string; label: string; onPress(): Promise<void> }) {
  const action = useAction()
  return (
    <Notice text={action.error?.message ?? text}>
      <Button aria-disabled={action.isBusy} onPress={() => action.run(onPress)}>
        {label}
      </Button>
    </Notice>
  )
}

function Trouble() {
  const { store, health, cause, replica } = useWorkspace()
  if (health === 'busy') {
    const text = `A script is holding up the store. ${fateOfWrites(store)}`
    return (
      <Remedy
        key={health}
        text={text}
        label="End the script"
        onPress={() => endScript(store, { mayLeaveWrites: true })}
      />
    )
  }
  if (health === 'closed' && store.kind !== 'server') {
    const isCleared = cause?.name === 'StoreDeletedError'
    const text = isCleared
      ? 'This site’s data has been cleared, and the store with it.'
      : `The store has closed. ${cause?.message ?? ''}`
    const label = isCleared || store.kind === 'memory' ? 'Open an empty store' : 'Open it again'
    return <Remedy key={health} text={text} label={label} onPress={reopenLocal} />
  }
  if (cause) return <Notice text={cause.message} />
  return replica?.error && <Notice text={`The replica cannot follow its primary: ${replica.error}`} />
}

export function Notices() {
  const { notice } = useWorkspace()
  return (
    <>
      <Trouble />
      {notice && (
        <Notice text={notice}>
          <CloseButton label="Dismiss" onClick={() => workspace.update({ notice: undefined })} />
        </Notice>
      )}
    </>
  )
}
