import type { Rejection, SyncStatus } from 'minium'
import { useLive } from 'minium/react'
import { useAction } from '../ui/hooks.ts'
import { count, counted } from '../ui/numbers.ts'
import { Button, Failure } from '../ui/parts.tsx'
import { useShared } from '../ui/shared.ts'
import type { Device } from './device.ts'
import { Fact, Machine } from './parts.tsx'
import { addSandwich, choosePlace, PLACES, readPlan, returnBicycle, takeBicycle } from './picnic.ts'

const MAX_LISTED = 4

function describe({ online, pending }: SyncStatus, isOn: boolean): string {
  if (!isOn) return 'Offline'
  if (!online) return 'No server'
  return pending > 0 ? 'Sending' : 'In step'
}

function Queue({ writes }: { writes: string[] }) {
  const start = Math.max(writes.length - MAX_LISTED, 0)
  return (
    <div className="queue">
      <h3>{writes.length > 0 ? counted(writes.length, 'pending write') : 'No pending writes'}</h3>
      <ol start={start + 1}>
        {writes.slice(start).map((command, at) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: only its place tells a write from an equal one
          <li key={at}>{command}</li>
        ))}
      </ol>
    </div>
  )
}

function Undone({ rejections }: { rejections: Rejection[] }) {
  const commands = rejections
    .flatMap(({ commands }) => commands)
    .map(([name, ...words]) => [`${name}`.toUpperCase(), ...words].join(' '))
  const listed = commands.slice(0, MAX_LISTED).join('; ')
  return (
    <p className="failure" role="alert">
      Rejected and undone: <code>{listed}</code>
      {commands.length > MAX_LISTED && ` and ${commands.length - MAX_LISTED} more`}.{' '}
      {rejections[0].error.message}.
    </p>
  )
}

export function DeviceCard({ device }: { device: Device }) {
  const { isOn, status, writes, rejections } = useShared(device.state)
  const { data: plan, error } = useLive(device.db, readPlan)
  const { run, error: failure } = useAction()
  const { name } = device
  const holder = plan?.bicycle.value
  return (
    <Machine
      {...{ name, isOn }}
      status={describe(status, isOn)}
      isWell={isOn && status.online}
      onSwitch={(isOn) => run(() => device.switchTo(isOn))}
    >
      {plan && (
        <dl className="plan">
          <Fact name="place" isPending={plan.place.isPending}>
            <select
              aria-label="Place"
              value={plan.place.value ?? ''}
              onChange={({ target }) => run(() => choosePlace(device, target.value))}
            >
              {PLACES.map((place) => (
                <option key={place}>{place}</option>
              ))}
            </select>
          </Fact>
          <Fact name="sandwiches" isPending={plan.sandwiches.isPending}>
            <b>{count(Number(plan.sandwiches.value))}</b>
            {/* Here a double click means two. */}
            <button type="button" onClick={() => run(() => addSandwich(device))}>
              Add
            </button>
          </Fact>
          <Fact name="bicycle" isPending={plan.bicycle.isPending}>
            <b>{holder ?? 'free'}</b>
            <Button
              disabled={holder !== null && holder !== name}
              onPress={() => run(() => (holder === name ? returnBicycle : takeBicycle)(device))}
            >
              {holder === name ? 'Return' : 'Take'}
            </Button>
          </Fact>
        </dl>
      )}
      <Queue writes={writes.slice(Math.max(writes.length - status.pending, 0))} />
      {rejections.length > 0 && <Undone rejections={rejections} />}
      <Failure error={failure ?? error} />
    </Machine>
  )
}
