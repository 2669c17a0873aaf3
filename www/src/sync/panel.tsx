import { useEffect, useState } from 'react'
import { Card, Failure } from '../ui/parts.tsx'
import { DeviceCard } from './device-card.tsx'
import { closeStage, openStage, SCENES, type Stage } from './scenes.ts'
import { ServerCard } from './server-card.tsx'
import './sync.css'

export default function Sync() {
  // Each choice is a new object, so a scene can be started again.
  const [choice, choose] = useState({ scene: SCENES[0] })
  const [stage, setStage] = useState<Stage>()
  const [error, setError] = useState<Error>()

  useEffect(() => {
    let isWanted = true
    setError(undefined)
    openStage(choice.scene).then(
      (opened) => (isWanted ? setStage(opened) : closeStage(opened)),
      (failure) => isWanted && setError(failure),
    )
    return () => {
      isWanted = false
    }
  }, [choice])
  // The old stores stay in view until the new ones are ready.
  useEffect(() => () => void (stage && closeStage(stage)), [stage])

  return (
    <>
      <Card title="Offline writes">
        <p className="about story" role="status">
          {stage ? stage.scene.story : !error && 'Starting three stores…'}
        </p>
        <div className="row">
          {SCENES.map((scene) => (
            <button key={scene.title} type="button" onClick={() => choose({ scene })}>
              {scene.title}
            </button>
          ))}
        </div>
        <Failure error={error} />
      </Card>
      {stage && (
        <div className="machines">
          {stage.devices.map((device) => (
            <DeviceCard key={device.name} device={device} />
          ))}
          <ServerCard stage={stage} />
        </div>
      )}
    </>
  )
}
