import { useLive } from 'minium/react'
import { useAction } from '../ui/hooks.ts'
import { Failure } from '../ui/parts.tsx'
import { useShared } from '../ui/shared.ts'
import { Fact, Machine } from './parts.tsx'
import { readPlan } from './picnic.ts'
import { type Stage, switchServer } from './scenes.ts'

export function ServerCard({ stage }: { stage: Stage }) {
  const { isOn, applied } = useShared(stage.server.state)
  const { data: plan, error } = useLive(stage.server.db, readPlan)
  const { run, error: failure } = useAction()
  return (
    <Machine
      name="Server"
      status={isOn ? 'Online' : 'Offline'}
      isWell={isOn}
      isOn={isOn}
      onSwitch={(isOn) => run(() => switchServer(stage, isOn))}
    >
      <dl className="plan">
        {Object.entries(plan ?? {}).map(([name, { value }]) => (
          <Fact key={name} name={name} isPending={false}>
            <b>{value ?? 'free'}</b>
          </Fact>
        ))}
      </dl>
      <div className="queue">
        <h3>{applied.length > 0 ? 'Applied, in this order' : 'No device has sent a write yet'}</h3>
        <ol start={applied[0]?.number}>
          {applied.map(({ number, user, command }) => (
            <li key={number}>
              <span>{user}:</span> {command}
            </li>
          ))}
        </ol>
      </div>
      <Failure error={failure ?? error} />
    </Machine>
  )
}
