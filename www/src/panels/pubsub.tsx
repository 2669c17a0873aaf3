import { useEffect, useState } from 'react'
import { presence } from '../presence.ts'
import { useAction, useFeed } from '../ui/hooks.ts'
import { counted } from '../ui/numbers.ts'
import { Card, Failure, Field, Form } from '../ui/parts.tsx'
import { useShared } from '../ui/shared.ts'
import { useWrite } from '../ui/writes.tsx'
import { parse, preview } from '../words.ts'
import { useWorkspace, withConnection } from '../workspace.ts'

const MAX_MESSAGES = 200

export default function PubSub() {
  const { store, health, recoveries } = useWorkspace()
  const { tabs } = useShared(presence)
  // An object, so that each press of Listen subscribes anew.
  const [wanted, setWanted] = useState({ pattern: '*' })
  const [heard, setHeard] = useState<string | Error>()
  const [receivers, setReceivers] = useState<number>()
  const [messages, feed] = useFeed<{ time: string; channel: string; text: string }>(MAX_MESSAGES)
  const [publishing, listening] = [useWrite('Publishing'), useAction()]

  // biome-ignore lint/correctness/useExhaustiveDependencies: one that an outage has refused is made again
  useEffect(() => {
    let isCurrent = true
    const settle = (outcome: string | Error) => isCurrent && setHeard(outcome)
    const subscribing = store.db.psubscribeBuffer(parse(wanted.pattern), (message, channel) =>
      feed.add({
        time: new Date().toTimeString().slice(0, 8),
        channel: preview(channel),
        text: preview(message, 1000),
      }),
    )
    subscribing.then(() => settle(wanted.pattern), settle)
    return () => {
      isCurrent = false
      setHeard(undefined)
      subscribing.then(
        (stop) => stop(),
        () => {},
      )
    }
  }, [store, wanted, feed, recoveries])

  async function publish({ channel, message }: Record<string, string>): Promise<void> {
    setReceivers(undefined)
    setReceivers(await withConnection((db) => db.publish(parse(channel), parse(message))))
  }

  return (
    <>
      {store.kind === 'browser' && tabs.length > 0 && (
        <Card
          title="Tabs"
          about="Every tab shares this browser’s store. One leads and runs the engine; close it, and another takes over."
        >
          <div className="row">
            <ul className="tab-list">
              {tabs.map(({ number, isLeader, isThis }) => (
                <li key={number} className={isLeader ? 'pill good' : 'pill'}>
                  Tab {number}
                  {isThis && ' (this one)'} {isLeader ? 'leads' : 'follows'}
                </li>
              ))}
            </ul>
            <a className="button" href="#pubsub" target="_blank" rel="noopener">
              Open another tab
            </a>
          </div>
        </Card>
      )}
      <Card title="Publish">
        <Form action={publishing} onSubmit={publish}>
          <Field label="Channel" name="channel" defaultValue="chat" required />
          <Field label="Message" name="message" defaultValue="Hello, tabs!" />
          <button type="submit" className="primary">
            Publish
          </button>
        </Form>
        <Failure error={publishing.error} />
        <p className="about" role="status">
          {receivers !== undefined && `Delivered to ${counted(receivers, 'subscriber')}.`}
        </p>
      </Card>
      <Card title="Messages">
        <Form action={listening} onSubmit={({ pattern }) => setWanted({ pattern })}>
          <Field label="Channels that match" name="pattern" defaultValue="*" required />
          <button type="submit">Listen</button>
          <button type="button" onClick={feed.clear}>
            Clear
          </button>
        </Form>
        {health === 'down' || health === 'closed' ? (
          <p className="notice">
            Not listening: there is no connection to the store, so messages are missed.
          </p>
        ) : heard instanceof Error ? (
          <Failure error={heard} />
        ) : (
          heard && <p className="about">Listening to {heard}</p>
        )}
        <div className="messages" role="log" aria-label="Messages received">
          {messages.toReversed().map(({ id, time, channel, text }) => (
            <p key={id}>
              <time>{time}</time> <b>{channel}</b> <span>{text}</span>
            </p>
          ))}
        </div>
      </Card>
    </>
  )
}
