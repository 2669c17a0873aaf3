import { useState } from 'react'
import { CONTENDERS } from '../benchmark/contenders.ts'
import { BATCH, measureAll, type Rates, WORKLOADS } from '../benchmark/measure.ts'
import { useAction } from '../ui/hooks.ts'
import { compact, count } from '../ui/numbers.ts'
import { Card, Failure } from '../ui/parts.tsx'

export default function Benchmark() {
  const action = useAction()
  const [rates, setRates] = useState<Rates>({})
  return (
    <>
      <div className="row">
        <p className="about">
          Operations per second in this browser, on 100-byte values. Your data is left alone.
        </p>
        <button
          type="button"
          className="primary"
          disabled={action.isBusy}
          onClick={() => action.run(() => measureAll(setRates))}
        >
          {action.isBusy ? 'Running…' : 'Run the benchmark'}
        </button>
      </div>
      <Failure error={action.error} />
      <div className="charts">
        {WORKLOADS.map(({ title }) => {
          const results = rates[title] ?? {}
          const best = Math.max(...Object.values(results), 1)
          return (
            <Card key={title} title={title}>
              <dl className="bars">
                {CONTENDERS.map(({ name }) => (
                  <div key={name} className={name.startsWith('Minium') ? 'ours' : undefined}>
                    <dt>{name}</dt>
                    <dd>{results[name] ? compact(results[name]) : '–'}</dd>
                    <dd className="bar" aria-hidden="true">
                      <span style={{ width: `${((results[name] ?? 0) / best) * 100}%` }} />
                    </dd>
                  </div>
                ))}
              </dl>
            </Card>
          )
        })}
      </div>
      <p className="about">
        Stored Minium and IndexedDB both wait for a commit, with relaxed durability, and IndexedDB takes{' '}
        {count(BATCH)} at once as one transaction. localStorage blocks the page, and returns before a write is
        stored. Every read is checked.
      </p>
    </>
  )
}
