import type { Credentials, Minium, Stop } from 'minium'
import { useState } from 'react'
import { OWN_SERVER } from '../stores.ts'
import { useAction, usePoll } from '../ui/hooks.ts'
import { count } from '../ui/numbers.ts'
import { Card, Failure, Field, Form } from '../ui/parts.tsx'
import { connectTo, switchTo, useWorkspace } from '../workspace.ts'

const USUAL_URL = 'ws://127.0.0.1:6380'
const ALLOW = `--allow-origin ${location.origin}`

const credentialsIn = ({ username, password }: Record<string, string>): Credentials => ({
  username: username || undefined,
  password: password || undefined,
})

function ServerFields({ url = USUAL_URL }: { url?: string }) {
  return (
    <>
      <Field label="URL" name="url" type="url" defaultValue={url} required />
      <Field label="User" name="username" placeholder="default" />
      <Field label="Password" name="password" type="password" />
    </>
  )
}

export default function Network({ isShown }: { isShown: boolean }) {
  const { local } = useWorkspace()
  return (
    <>
      <Connect />
      <Replicate db={local.db} isShown={isShown} />
      <Expose db={local.db} />
    </>
  )
}

function Connect() {
  const { local, store } = useWorkspace()
  const server = store.kind === 'server' && store
  const action = useAction()
  return (
    <Card
      title="Connect"
      about="Use the console and the panels on a Minium server, or on Redis behind a bridge."
    >
      {server ? (
        <div className="row">
          <p>
            Connected to <code>{server.url}</code>
          </p>
          <button type="button" onClick={() => switchTo(local)}>
            Use this browser’s store
          </button>
        </div>
      ) : (
        <>
          <Form action={action} onSubmit={(fields) => connectTo(fields.url, credentialsIn(fields))}>
            <ServerFields url={OWN_SERVER} />
            <button type="submit" className="primary" disabled={action.isBusy}>
              Connect
            </button>
          </Form>
          <Failure error={action.error} />
          <pre className="shell">npx minium serve --http-port 6380 {ALLOW}</pre>
        </>
      )}
    </Card>
  )
}

function Replicate({ db, isShown }: { db: Minium; isShown: boolean }) {
  const action = useAction()
  const status = usePoll(isShown ? db : undefined, (db) => db.replication())
  const isReplica = status?.role === 'replica'
  const facts = status && {
    Role: status.role,
    ...(isReplica && { Primary: status.primary, Link: status.link }),
    Offset: count(status.offset),
    Replicas: status.replicas,
  }
  return (
    <Card
      title="Replicate"
      about="Make this browser’s store a live, read-only copy of a server’s. That replaces the data it has now."
    >
      <dl className="figures">
        {Object.entries(facts ?? {}).map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <Form action={action} onSubmit={(fields) => db.replicaof(fields.url, credentialsIn(fields))}>
        <ServerFields url={OWN_SERVER} />
        <button type="submit">Replicate</button>
        {isReplica && (
          <button type="button" onClick={() => action.run(() => db.replicaof('NO', 'ONE'))}>
            Stop replicating
          </button>
        )}
      </Form>
      <Failure error={action.error ?? (status?.error ? new Error(status.error) : undefined)} />
    </Card>
  )
}

function Expose({ db }: { db: Minium }) {
  const action = useAction()
  const [exposure, setExposure] = useState<{ url: string; stop: Stop }>()
  return (
    <Card title="Expose" about="Let redis-cli, or another browser, use this browser’s store through a relay.">
      {exposure ? (
        <>
          <div className="row">
            <p>
              Exposed through <code>{exposure.url}</code>
            </p>
            <button type="button" onClick={() => exposure.stop().then(() => setExposure(undefined))}>
              Stop exposing
            </button>
          </div>
          <pre className="shell">redis-cli -a TOKEN KEYS '*'</pre>
        </>
      ) : (
        <>
          <Form
            action={action}
            onSubmit={async ({ url, token }) => setExposure({ url, stop: await db.expose(url, { token }) })}
          >
            <Field label="Relay’s URL" name="url" type="url" defaultValue={USUAL_URL} required />
            <Field label="Token" name="token" type="password" required />
            <button type="submit" disabled={action.isBusy}>
              Expose
            </button>
          </Form>
          <Failure error={action.error} />
          <pre className="shell">npx minium relay --token TOKEN {ALLOW}</pre>
        </>
      )}
    </Card>
  )
}
