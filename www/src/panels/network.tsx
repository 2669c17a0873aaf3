import type { Credentials, Minium, Stop } from 'minium'
import { useEffect, useState } from 'react'
import type { Health } from '../health.ts'
import { OWN_SERVER } from '../stores.ts'
import { useAction, usePoll } from '../ui/hooks.ts'
import { count } from '../ui/numbers.ts'
import { Button, Card, Confirm, Failure, Field, Form } from '../ui/parts.tsx'
import { useWrite } from '../ui/writes.tsx'
import { connectTo, switchTo, useWorkspace } from '../workspace.ts'

const USUAL_URL = 'ws://127.0.0.1:6380'
const ALLOW = `--allow-origin ${location.origin}`

const credentialsIn = ({ username, password }: Record<string, string>): Credentials => ({
  username: username || undefined,
  password: password || undefined,
})

const LINK: Record<Health, string> = {
  up: 'Connected to',
  busy: 'Connected to',
  slow: 'Waiting for',
  down: 'Reconnecting to',
  closed: 'Disconnected from',
}

/** The field follows `url`, which may be known only later, until the visitor types in it. */
function ServerFields({ url = USUAL_URL }: { url?: string }) {
  const [typed, setTyped] = useState<string>()
  return (
    <>
      <Field
        label="URL"
        name="url"
        type="url"
        value={typed ?? url}
        onChange={({ target }) => setTyped(target.value)}
        required
      />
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
      <Replicate key={`replicate ${local.id}`} db={local.db} isShown={isShown} />
      <Expose key={`expose ${local.id}`} db={local.db} />
    </>
  )
}

function Connect() {
  const { local, store, health } = useWorkspace()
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
            {LINK[health]} <code>{server.url}</code>
          </p>
          <Button onPress={() => switchTo(local)}>Use this browser’s store</Button>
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
  const action = useWrite('Changing the replication')
  /** What the form has sent, until the visitor has decided. */
  const [asked, setAsked] = useState<Record<string, string>>()
  const { status, failure } =
    usePoll(isShown ? db : undefined, (db) =>
      db.replication().then(
        (status) => ({ status, failure: status.error }),
        ({ message }: Error) => ({ status: undefined, failure: message }),
      ),
    ) ?? {}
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
      <Form action={action} onSubmit={(fields) => setAsked(fields)}>
        <ServerFields url={status?.primary ?? OWN_SERVER} />
        <button type="submit">Replicate</button>
        {isReplica && (
          <Button onPress={() => action.run(() => db.replicaof('NO', 'ONE'))}>Stop replicating</Button>
        )}
      </Form>
      {asked && (
        <Confirm
          question={`Delete all the data in this browser, in every database, and copy that of ${asked.url}?`}
          label="Replace the data"
          onConfirm={() => {
            setAsked(undefined)
            action.run(() => db.replicaof(asked.url, credentialsIn(asked)))
          }}
          onCancel={() => setAsked(undefined)}
        />
      )}
      <Failure error={action.error ?? (failure ? new Error(failure) : undefined)} />
    </Card>
  )
}

function Expose({ db }: { db: Minium }) {
  const action = useAction()
  const [exposure, setExposure] = useState<{ url: string; stop: Stop }>()
  const [isLinked, setLinked] = useState(true)
  useEffect(() => db.onClose(() => setExposure(undefined)), [db])

  async function expose({ url, token }: Record<string, string>): Promise<void> {
    setLinked(true)
    const stop = await db.expose(url, { token, onStatus: (status) => setLinked(status === 'connected') })
    setExposure({ url, stop })
  }

  return (
    <Card title="Expose" about="Let redis-cli, or another browser, use this browser’s store through a relay.">
      {exposure ? (
        <>
          <div className="row">
            <p>
              {isLinked ? 'Exposed through' : 'Not exposed for now: reconnecting to'}{' '}
              <code>{exposure.url}</code>
            </p>
            <Button onPress={() => exposure.stop().then(() => setExposure(undefined))}>Stop exposing</Button>
          </div>
          <pre className="shell">redis-cli -a TOKEN KEYS '*'</pre>
        </>
      ) : (
        <>
          <Form action={action} onSubmit={expose}>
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
